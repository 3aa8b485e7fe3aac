# SPDX-License-Identifier: MIT
"""Emits the guest's side of a library on libcuda's connection.

Such a library has up to a thousand functions, so each stub only lists its arguments, for
vgpu_library_call() to encode.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from .annotations import Call
from .code import block
from .guest import command_names
from .headers import Function
from .model import Api, Command, Param

_STATUSES = {
    "lost": ["VGPU_STATUS_LOST"],
    "invalid": ["VGPU_STATUS_BAD_HANDLE", "VGPU_STATUS_BAD_VALUE"],
    "memory": ["VGPU_STATUS_NO_MEMORY"],
    "unsupported": ["VGPU_STATUS_UNSUPPORTED"],
}


def _traits(command: Command, param: Param) -> str:
    traits = {
        "ANYWHERE": param.anywhere,
        "TARGET": param.name in command.sets[:1] + command.fills,
        "FILLED": param.name in command.fills,
        "KEY": param.name in command.sets[1:],
        "LITERALS": bool(param.handle and param.handle.literals),
        "HANDLES": any(site.handle and not site.path for site in param.sites),
    }
    return " | ".join(f"VGPU_ARG_{name}" for name, holds in traits.items() if holds) or "0"


def _argument(command: Command, param: Param) -> str:
    name, role = param.name, param.role
    data, count, size = f"&{name}", "1", f"sizeof {name}"
    if param.is_buffer:
        data, size = name, f"sizeof({param.element})"
        count = f"{name} ? (uint64_t)({param.count}) : 0"
    elif role == "string":
        data = name
    elif param.handle:
        data, count = name if role == "new" else data, param.handle.constant
    elif role in ("value", "blob") and param.type.shape == "pointer":
        role = "pointer"
    return (
        f"{{(void *){data}, {count}, {size}, VGPU_ARG_{role.upper()}, {_traits(command, param)}}},"
    )


def _stubs(api: Api, command: Command) -> Iterator[str]:
    stub, name, flags = command.stub, command.name, command.flags
    params = ", ".join(["unsigned how_", *(p.type.declare(p.name) for p in stub.params)])
    arguments = "".join(f", {p.name}" for p in stub.params)
    rows = [_argument(command, param) for param in command.wire_order]
    opcode = f"VGPU_OPCODE({api.annotations.number}, {command.number})"
    always = " | VGPU_CALL_CONTEXTLESS" * ("contextless" in flags)
    call = f"vgpu_library_call({opcode}, how_{always}, args_, {len(rows)})"
    body = [
        *(f"(void){param.name};" for param in command.having("host")),
        *block("VgpuArg args_[] =", rows or ["{0}"], "};"),
        f"return own_status_({call});",
    ]
    yield from block(f"static int32_t send_{name}({params})", body)
    yield from block(stub.prototype(f"remote_{name}"), [f"return send_{name}(0{arguments});"])
    for flag in ("post", "learn", "memo"):
        if flag in flags:
            how = f"({flags[flag] or 1}) ? VGPU_CALL_{flag.upper()} : 0"
            send = f"return send_{name}({how}{arguments});"
            yield from block(stub.prototype(f"post_{name}"), [send])


def source(api: Api) -> Iterator[str]:
    yield from (f'#include "{api.module}-remote.h"', '#include "guest-driver/cuda/library.h"')
    cases = [
        f"case {status}: return {api.annotations.errors[cause]};"
        for cause, statuses in _STATUSES.items()
        for status in statuses
    ]
    head = "__attribute__((noinline)) static int32_t own_status_(int32_t status)"
    yield from block(head, [*block("switch (status)", cases), "return status;"])
    for command in api.commands:
        yield from _stubs(api, command)
    yield from command_names(api, "vgpu_library_name_commands")


def _refusal(api: Api, name: str) -> list[str]:
    refuse = f'vgpu_library_refuse(&said_, "{name}");'
    return ["static atomic_bool said_;", refuse, f"return {api.annotations.errors['unsupported']};"]


def _adapted(call: Call, name: str) -> str:
    found = (text for pattern, text in call.adapters.items() if fnmatchcase(name, pattern))
    return next(found, "@").replace("@", name)


def _export(api: Api, function: Function, posting: set[str]) -> list[str]:
    call, name = api.annotations.calls.get(function.name), function.name
    if call:
        callee = call.alias or f"{'post' if name in posting else 'remote'}_{name}"
        arguments = ", ".join(_adapted(call, p.name) for p in function.params)
        return [f"return {callee}({arguments});"]
    body = [*(f"(void){p.name};" for p in function.params), *_refusal(api, name)]
    if function.result.canonical != api.headers.typedefs[api.annotations.status].canonical:
        nothing = f"return ({function.result.spelling}){{0}};"
        body[-1] = "" if function.result.shape == "void" else nothing
    return body


def exports(api: Api, include: Path) -> Iterator[str]:
    yield from (f'#include "{api.module}-remote.h"', '#include "guest-driver/cuda/library.h"')
    posting = {command.name for command in api.commands if command.may_skip_wait}
    for function in api.library_functions:
        call = api.annotations.calls.get(function.name)
        if not call or "guest" not in call.flags:
            yield from block(function.prototype(), _export(api, function, posting))

    # These headers do not parse as C beside the others, so only their names are read.
    text = "".join((include / h).read_text("utf-8") for h in api.annotations.refused_headers)
    text = re.sub(r"/\*.*?\*/|//[^\n]*|#[^\n]*", "", text, flags=re.DOTALL)
    names = set(re.findall(rf"\b((?:{'|'.join(api.annotations.prefixes)})\w+)\s*\(", text))
    for name in sorted(names - api.headers.functions.keys() - api.headers.typedefs.keys()):
        yield from (f"#undef {name}", f"int {name}(void);")
        yield from block(f"int {name}(void)", _refusal(api, name))


def version_script(api: Api) -> Iterator[str]:
    exported = [f"{prefix}*;" for prefix in api.annotations.prefixes]
    yield from block(api.annotations.soname, ["global:", *exported, "local: *;"], "};")
