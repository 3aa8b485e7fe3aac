# SPDX-License-Identifier: MIT
"""Emits the worker's dispatch: one checking decoder for each command, and the library's table."""

from collections.abc import Iterator

from .annotations import Handle
from .code import block, each
from .model import Api, Command, Param, Site


def _to_object(handle: Handle, place: str) -> str:
    return f"{place} = object_of_{handle.type}((uint64_t){place}, &bad_);"


def _object_function(api: Api, handle: Handle) -> list[str]:
    kind = handle.constant
    if handle.accepts:
        other = api.annotations.handles[handle.accepts].constant
        kind = f"vgpu_handle_kind(handle) == {other} ? {other} : {kind}"
    found = f"vgpu_handle_object({kind}, handle, bad)"
    return block(
        f"static inline {handle.type} object_of_{handle.type}(uint64_t handle, bool *bad)",
        [f"return ({handle.type})(handle <= {handle.literals} ? handle : {found});"],
    )


def _relative(command: Command, handle: Handle) -> str:
    """The handle among the call's inputs that tells who owns one of its outputs."""
    for wanted in (handle.owner, handle.type) if handle.owner else ():
        for param in command.having("handle"):
            if param.handle and param.handle.type == wanted:
                return f"{param.name}_wire_"
    return "0"


def _arrive(site: Site, element: str) -> str:
    place = element + site.path
    if site.handle is None or site.only_out:
        return f"{site.guard(element)}{place} = 0;"
    return site.guard(element) + _to_object(site.handle, place)


def _leave(command: Command, site: Site, element: str) -> str:
    place, handle = element + site.path, site.handle
    if handle is None:
        return f"{site.guard(element)}{place} = 0;"
    name = f"vgpu_handle_name({handle.constant}, (uint64_t){place}, {_relative(command, handle)})"
    keep = f"if ((uint64_t){place} > {handle.literals})"
    return f"{site.guard(element)}{keep} {place} = ({handle.type}){name};"


def _decode_buffer(api: Api, param: Param, bit: int) -> Iterator[str]:
    name, size = param.name, f"sizeof({param.element})"
    given, count = f"(present_ >> {bit} & 1)", f"{name}_count_"
    claim = "vgpu_library_claim" if api.annotations.soname else "vgpu_claim"
    source = f"{claim}(request_, " if param.role == "in" else "vgpu_scratch("
    if param.anywhere:
        yield f"const uint64_t {name}_address_ = vgpu_get_u64(request_);"
    yield f"const uint64_t {count} = {given} ? (uint64_t)({param.count}) : 0;"
    yield f"__typeof__({param.element}) *{name} = {given} ? {source}{count}, {size}) : NULL;"
    yield f"if ({given} && !{name}) return VGPU_STATUS_BAD_VALUE;"
    if param.role == "inout":
        yield f"vgpu_get(request_, {name}, {name}_count_, {size});"
    if param.is_sent:
        yield from each(f"{name}_count_", [_arrive(site, f"{name}[i_]") for site in param.sites])


def _decode(api: Api, command: Command) -> Iterator[str]:
    buffers = [p for p in command.wire_order if p.is_buffer]
    if buffers:
        yield "const uint64_t present_ = vgpu_get_u64(request_);"
    for param in command.wire_order:
        name, handle = param.name, param.handle
        if param.is_buffer:
            yield from _decode_buffer(api, param, buffers.index(param))
        elif param.role == "string":
            yield f"const char *{name} = vgpu_get_string(request_);"
        elif handle is None:
            yield f"{param.type.writable().declare(name)} = {{0}};"
            yield f"vgpu_get(request_, &{name}, 1, sizeof {name});"
        else:
            yield f"const uint64_t {name}_wire_ = vgpu_get_u64(request_);"
            if param.role == "new":
                yield f"{handle.type} {name} = 0;"
                is_free = f"vgpu_handle_is_free({handle.constant}, {name}_wire_)"
                yield f"bad_ |= {name}_wire_ && !{is_free};"
            else:
                yield f"{handle.type} {name} = object_of_{handle.type}({name}_wire_, &bad_);"
    yield "if (request_->failed) return VGPU_STATUS_BAD_VALUE;"
    yield "if (bad_) return VGPU_STATUS_BAD_HANDLE;"
    for param in command.having("blob"):
        outside = f"!vgpu_blob_resolve((uint64_t){param.name}, (uint64_t)({param.count}))"
        yield f"if ({param.name} && {outside}) return VGPU_STATUS_BAD_VALUE;"


def _argument(param: Param) -> str:
    if param.holds_status:
        return "&status_"
    if param.anywhere:
        return f"{param.name} ? {param.name} : (void *){param.name}_address_"
    if param.role == "new":
        return f"{param.name}_wire_ ? &{param.name} : NULL"
    return param.argument if param.role == "host" else param.name


def _body(api: Api, command: Command) -> Iterator[str]:
    callee = f"host_{command.name}"
    yield from ("bool bad_ = false;", f"{api.annotations.status} status_ = 0;", "(void)reply_;")
    if not command.by_hand_on_host:
        callee = f"{api.module}_host.{command.name}"
        lacking = "VGPU_STATUS_UNSUPPORTED"
        if api.annotations.soname:
            lacking = f'vgpu_library_lacks({api.annotations.number}, "{command.name}")'
        yield f"if (!{callee}) return {lacking};"
    yield from _decode(api, command)

    for param in command.having("drop"):
        yield f"vgpu_handle_drop_begin({param.name}_wire_);"
    result = next((p.name for p in command.params if p.holds_status), "status_")
    yield f"{result} = {callee}({', '.join(_argument(p) for p in command.params)});"
    for param in command.having("drop"):
        yield f"vgpu_handle_drop_end({param.name}_wire_, !status_);"
    for p in command.having("new"):
        wire = f"{p.name}_wire_"
        yield f"if (!status_ && {wire}) vgpu_handle_bind({wire}, (uint64_t){p.name});"

    for role in ("inout", "result", "out"):
        if role == "out" and command.having("out"):
            yield "if (status_) return status_;"
        for p in command.replying(role):
            leaving = [_leave(command, site, f"{p.name}[i_]") for site in p.sites]
            yield from each(f"{p.name}_count_", leaving)
            yield f"vgpu_put(reply_, {p.name}, {p.name}_count_, sizeof({p.element}));"
    yield "return status_;"


_LOOKUP = "void *(*lookup)(const char *name, void *data), void *data"


def header(api: Api) -> Iterator[str]:
    module = api.module
    yield from ("#pragma once", '#include "host-backend/worker/worker.h"', *api.preamble())
    members = [f"{f.prototype(f'(*{f.name})')};" for f in api.library_functions]
    yield "/* A function that the library lacks is NULL. */"
    yield from block(f"extern struct vgpu_{module}_library", members, f"}} {module}_host;")
    yield f"extern const VgpuModule vgpu_{module}_module;"
    yield f"void vgpu_{module}_load(void *library);"
    yield f"void vgpu_{module}_load_with({_LOOKUP});"
    for command in api.commands:
        if command.by_hand_on_host:
            yield f"{command.function.prototype(f'host_{command.name}')};"


def _loaders(api: Api) -> Iterator[str]:
    module = api.module
    yield f"struct vgpu_{module}_library {module}_host;"
    lookups = [f'{module}_host.{f.name} = lookup("{f.name}", data);' for f in api.library_functions]
    yield from block(f"void vgpu_{module}_load_with({_LOOKUP})", lookups)
    by_name = "static void *by_name(const char *name, void *library)"
    yield from block(by_name, ["return dlsym(library, name);"])
    load = f"vgpu_{module}_load_with(by_name, library);"
    yield from block(f"void vgpu_{module}_load(void *library)", [load])


def source(api: Api) -> Iterator[str]:
    yield from ("#include <dlfcn.h>", f'#include "{api.module}-dispatch.h"')
    yield '#include "host-backend/worker/handles.h"'
    if api.annotations.soname:
        yield '#include "host-backend/worker/cuda/libraries.h"'
    yield from _loaders(api)
    for handle in api.annotations.handles.values():
        yield from _object_function(api, handle)
    for command in api.commands:
        head = f"static int32_t serve_{command.name}(VgpuReader *request_, VgpuWriter *reply_)"
        yield from block(head, _body(api, command))
    table = [f"[{command.number}] = serve_{command.name}," for command in api.commands]
    yield from block("static const VgpuServeFunc commands[] =", table, "};")
    fields = f"{api.annotations.number}, G_N_ELEMENTS(commands), commands"
    yield f"const VgpuModule vgpu_{api.module}_module = {{{fields}}};"
    if soname := api.annotations.soname:
        offer = (
            f'vgpu_library_offer(&vgpu_{api.module}_module, "{soname}", vgpu_{api.module}_load);'
        )
        yield from block("__attribute__((constructor)) static void offer(void)", [offer])
