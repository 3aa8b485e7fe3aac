# SPDX-License-Identifier: MIT
"""Emits the guest's stubs: one encoder for each command, as remote_NAME and post_NAME."""

from collections.abc import Iterator

from .annotations import Handle
from .code import block, each
from .model import Api, Command, Param


def _send_handle(api: Api, handle: Handle, place: str, *, posts: bool) -> list[str]:
    number = f"(uint64_t){place}"
    lines = [f"{place} = ({handle.type})vgpu_policy_handle({handle.constant}, {number});"]
    kinds = [handle, *([api.annotations.handles[handle.accepts]] if handle.accepts else [])]
    known = [f"vgpu_handle_alive({kind.constant}, {number})" for kind in kinds]
    if handle.literals:
        known.insert(0, f"{number} <= {handle.literals}")
    return [*lines, f"wait_ |= !({' || '.join(known)});"] if posts else lines


def _size(param: Param) -> str:
    if param.is_buffer:
        return f"vgpu_array_size({param.name}_count_, sizeof({param.element}))"
    if param.role == "string":
        return f"vgpu_string_size({param.name})"
    return f"vgpu_round_up(sizeof {param.name}, 8)"


def _put_buffer(api: Api, param: Param, *, posts: bool) -> list[str]:
    name, element = param.name, f"{param.name}_copy_[i_]"
    put = f"vgpu_put(&call_.request, {name}, {name}_count_, sizeof({param.element}));"
    body: list[str] = []
    for site in param.sites:
        if site.handle and not site.only_out:
            send = _send_handle(api, site.handle, element + site.path, posts=posts)
            body += block(site.guard(element).strip(), send)
    if not body:
        return [put]
    copy = f"__typeof__({param.element}) *{name}_copy_ = {put}"
    return [copy, *each(f"{name}_count_ && {name}_copy_", body)]


def _request(api: Api, command: Command) -> Iterator[str]:
    posts = "post" in command.flags
    buffers = [p for p in command.wire_order if p.is_buffer]
    if buffers:
        mask = " | ".join(f"(uint64_t)({p.name} != NULL) << {i}" for i, p in enumerate(buffers))
        yield f"vgpu_put_u64(&call_.request, {mask});"
    for param in command.wire_order:
        if param.role in ("handle", "drop") and param.handle:
            yield from _send_handle(api, param.handle, param.name, posts=posts)
        if param.role in ("in", "inout"):
            yield from _put_buffer(api, param, posts=posts)
        elif param.role == "string":
            yield f"vgpu_put_string(&call_.request, {param.name});"
        elif param.role == "new":
            yield f"vgpu_put_u64(&call_.request, {param.name}_new_);"
        elif param.is_sent:
            yield f"vgpu_put(&call_.request, &{param.name}, 1, sizeof {param.name});"


def _reply(command: Command) -> Iterator[str]:
    for role, guard in (("inout", ""), ("result", ""), ("out", "if (!status_) ")):
        for p in command.replying(role):
            yield f"{guard}vgpu_get(&call_.reply, {p.name}, {p.name}_count_, sizeof({p.element}));"


def _body(api: Api, command: Command) -> Iterator[str]:
    buffers = [p for p in command.params if p.is_buffer]
    created = [(p, p.handle) for p in command.having("new") if p.handle]
    request = [_size(p) for p in command.wire_order if p.is_sent] + ["8"] * bool(buffers)
    reply = [_size(p) for p in command.having("out", "inout", "result")]
    opcode = f"VGPU_OPCODE({api.annotations.number}, {command.number})"

    yield from ("VgpuCall call_;", "int32_t status_ = vgpu_policy_gate();")
    yield "if (status_) return status_;"
    for param in command.having("host"):
        yield f"(void){param.name};"
    for param in buffers:
        yield f"const uint64_t {param.name}_count_ = {param.name} ? (uint64_t)({param.count}) : 0;"
    for param, handle in created:
        name = param.name
        yield f"const uint64_t {name}_new_ = {name} ? vgpu_handle_new({handle.constant}) : 0;"
        yield f"if ({name} && !{name}_new_) status_ = VGPU_STATUS_NO_MEMORY;"
    sizes = f"{' + '.join(request) or 0}, {' + '.join(reply) or 0}"
    yield f"if (!status_) status_ = vgpu_call_begin(&call_, {opcode}, {sizes});"
    send = [*_request(api, command), "status_ = vgpu_call_end(&call_, wait_);", *_reply(command)]
    yield from block("if (!status_)", [*send, "vgpu_call_finish(&call_);"])
    for param, handle in created:
        yield f"if (status_) vgpu_handle_free({param.name}_new_);"
        yield f"else if ({param.name}) *{param.name} = ({handle.type}){param.name}_new_;"
    for param in command.having("drop"):
        yield f"if (!status_) vgpu_handle_free((uint64_t){param.name});"
    yield f"return vgpu_policy_result(status_, {'true' if 'sync' in command.flags else 'false'});"


def _stubs(api: Api, command: Command) -> Iterator[str]:
    stub, name = command.stub, command.name
    params = ", ".join(["bool wait_", *(p.type.declare(p.name) for p in stub.params)])
    arguments = "".join(f", {p.name}" for p in stub.params)
    yield from block(f"static int32_t send_{name}({params})", _body(api, command))
    yield from block(stub.prototype(f"remote_{name}"), [f"return send_{name}(true{arguments});"])
    if "post" in command.flags:
        posts = f"vgpu_policy_may_post() && ({command.flags['post'] or 'true'})"
        send = f"return send_{name}(!({posts}){arguments});"
        yield from block(stub.prototype(f"post_{name}"), [send])


def header(api: Api) -> Iterator[str]:
    yield from ("#pragma once", "#include <stdint.h>", *api.preamble())
    for command in api.commands:
        yield f"{command.stub.prototype(f'remote_{command.name}')};"
        if command.may_skip_wait:
            yield f"{command.stub.prototype(f'post_{command.name}')};"


def command_names(api: Api, register: str) -> Iterator[str]:
    """Tells the link what the module's commands are called, for traces and late failures."""
    names = [f'[{command.number}] = "{command.name}",' for command in api.commands]
    yield from block("static const char *const names[] =", names, "};")
    call = f"{register}({api.annotations.number}, names, sizeof names / sizeof *names);"
    yield from block("__attribute__((constructor)) static void name_commands(void)", [call])


def source(api: Api) -> Iterator[str]:
    yield f'#include "{api.module}-remote.h"'
    yield '#include "guest-driver/link/call.h"'
    yield '#include "guest-driver/link/handles.h"'
    yield f'#include "{api.module}-policy.h"'
    for command in api.commands:
        yield from _stubs(api, command)
    yield from command_names(api, "vgpu_link_name_commands")
