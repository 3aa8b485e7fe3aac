# SPDX-License-Identifier: MIT
"""Joins annotations and headers into commands: what travels for each parameter, and which way.

A request is a mask of the pointers that are not null, then each parameter in `Command.wire_order`.
A reply is the `inout` buffers, the `result` buffers, and after a success the `out` buffers.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from .annotations import (
    ANYWHERE_ROLES,
    BUFFER_ROLES,
    Annotations,
    Call,
    Handle,
    Role,
    read_annotations,
)
from .headers import CType, Function, GeneratorError, Headers, Variable, read_headers

PRIVATE_PREFIX = "vgpu"


@dataclass(frozen=True)
class Site:
    """A place in a buffer's element that cannot travel as plain bytes."""

    path: str
    """From the element: "" or ".field.field"."""
    handle: Handle | None
    """None for a pointer that the worker clears."""
    condition: str = ""
    """A C expression in which "@" stands for the element."""
    only_out: bool = False
    """What the guest sends here means nothing."""

    def guard(self, element: str) -> str:
        return f"if ({self.condition.replace('@', element)}) " if self.condition else ""


@dataclass(frozen=True)
class Param:
    name: str
    type: CType
    role: str
    """value, handle, drop, new, string, blob, host, in, out, inout or result."""
    argument: str = ""
    """A buffer's count, a blob's size, or the worker's own value."""
    handle: Handle | None = None
    sites: tuple[Site, ...] = ()
    holds_status: bool = False
    """The library returns this `new` handle, and puts its status in the parameter."""
    anywhere: bool = False
    """A buffer that travels only from the program's own memory; any other address precedes it."""

    @property
    def is_buffer(self) -> bool:
        return self.role in BUFFER_ROLES

    @property
    def is_sent(self) -> bool:
        return self.role not in ("out", "result", "host")

    @property
    def element(self) -> str:
        """The C type of what a pointer parameter points to, without const."""
        target = self.type.target
        if target is None or target.shape == "void":
            return "uint8_t"
        return target.writable().spelling

    @property
    def count(self) -> str:
        return re.sub(r"^\*(\w+)$", r"(\1 ? *\1 : 0)", self.argument or "1")


@dataclass(frozen=True)
class Command:
    number: int
    function: Function
    """As the library declares it."""
    stub: Function
    """As the guest's stub is called."""
    params: tuple[Param, ...]
    flags: dict[str, str]
    sets: tuple[str, ...] = ()
    fills: tuple[str, ...] = ()

    @property
    def may_skip_wait(self) -> bool:
        """Whether it has a post_NAME stub."""
        return not self.flags.keys().isdisjoint(("post", "learn", "memo"))

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def by_hand_on_host(self) -> bool:
        return "host" in self.flags or self.name.startswith(PRIVATE_PREFIX)

    def having(self, *roles: str) -> list[Param]:
        return [p for p in self.params if p.role in roles]

    @property
    def wire_order(self) -> list[Param]:
        """Whatever a count depends on comes before the buffer that it counts."""
        plain = self.having("value", "handle", "drop", "new", "string", "blob")
        return plain + sorted(self.having(*BUFFER_ROLES), key=lambda p: p.argument.startswith("*"))

    def replying(self, role: str) -> list[Param]:
        return [p for p in self.wire_order if p.role == role]


@dataclass(frozen=True)
class Api:
    annotations: Annotations
    headers: Headers
    commands: tuple[Command, ...]

    @property
    def module(self) -> str:
        return self.annotations.module

    @property
    def library_functions(self) -> list[Function]:
        """The API's own functions: those that share a prefix with its commands."""
        public = (c.name for c in self.commands if not c.name.startswith(PRIVATE_PREFIX))
        prefixes = self.annotations.prefixes or tuple({name[:2] for name in public})
        return [f for f in self.headers.functions.values() if f.name.startswith(prefixes)]

    def preamble(self) -> list[str]:
        """The lines that give a C file the API's declarations and the kinds of its handles."""
        lines = []
        for define in self.annotations.defines:
            name, _, value = define.partition("=")
            lines += [f"#ifndef {name}", f"#define {name} {value}", "#endif"]
        lines += [f'#include "{header}"' for header in self.annotations.includes]
        lines += [f"#define VGPU_MODULE_{self.module} {self.annotations.number}u"]
        return lines + [
            f"#define {h.constant} {h.kind}u" for h in self.annotations.handles.values()
        ]


class _Binder:
    def __init__(self, annotations: Annotations, headers: Headers) -> None:
        self.headers = headers
        self.status = self.typedef(annotations.status)
        self.handles = annotations.handles
        self.pointer_handles = {
            self.typedef(name).canonical: handle
            for name, handle in annotations.handles.items()
            if self.typedef(name).shape == "pointer"
        }
        self.structs = {self.typedef(n).canonical: r for n, r in annotations.structs.items()}

    def typedef(self, name: str) -> CType:
        if name not in self.headers.typedefs:
            raise GeneratorError(f"the headers have no type {name}")
        return self.headers.typedefs[name]

    def handle(self, ctype: CType) -> Handle | None:
        by_name = self.handles.get(ctype.spelling.removeprefix("const "))
        return by_name or self.pointer_handles.get(ctype.canonical)

    def leaves(self, ctype: CType, path: str, shared: bool) -> Iterator[tuple[str, CType, bool]]:
        """Yields each handle and pointer in a type, and whether it lies in a union."""
        if self.handle(ctype) or ctype.shape == "pointer":
            yield path, ctype, shared
        elif ctype.shape == "array" and ctype.target:
            if any(self.leaves(ctype.target, "", shared)):
                for index in range(ctype.length):
                    yield from self.leaves(ctype.target, f"{path}[{index}]", shared)
        else:
            for member in ctype.fields:
                inner = f"{path}.{member.name}" if member.name else path
                yield from self.leaves(member.type, inner, shared or ctype.shape == "union")

    def sites(self, element: CType) -> Iterator[Site]:
        rules = self.structs.get(element.canonical, {})
        members = "|".join(m.name for m in element.fields if m.name) or "$^"
        for path, ctype, shared in self.leaves(element, "", False):
            handle = self.handle(ctype)
            rule = next((r for name, r in rules.items() if fnmatchcase(path[1:], name)), None)
            if rule is None and (shared or not handle):
                raise GeneratorError(f"{element.spelling}{path} needs a rule in a struct line")
            if rule is None:
                yield Site(path, handle)
            elif rule.name == "result":
                yield Site(path, handle, only_out=True)
            elif rule.name in ("handle", "null"):
                condition = re.sub(rf"(?<![\w.])({members})\b", r"@.\1", rule.condition)
                yield Site(path, handle if rule.name == "handle" else None, condition)
            elif rule.name != "value":
                raise GeneratorError(f"{element.spelling}{path} cannot be {rule.name}")

    def usual_role(self, call: Call, variable: Variable) -> Role:
        ctype, target = variable.type, variable.type.target
        if self.handle(ctype):
            return Role("handle")
        if ctype.shape != "pointer" and not any(self.leaves(ctype, "", False)):
            return Role("value")
        if target and target.canonical == "char" and target.const:
            return Role("string")
        for pattern, role in call.usual_roles.items():
            if target and not self.handle(target) and fnmatchcase(variable.name, pattern):
                return role
        if target and target.shape not in ("void", "function") and target.canonical != "char":
            return Role("in" if target.const else "out")
        raise GeneratorError("needs a role")

    def param(self, call: Call, function: Function, variable: Variable) -> Param:
        ctype = variable.type
        role = call.roles.get(variable.name) or self.usual_role(call, variable)
        param = Param(variable.name, ctype, role.name, role.argument)
        if role.name in ANYWHERE_ROLES:
            param = replace(param, role=role.name.removeprefix("any_"), anywhere=True)
        if role.name == "status":
            result = function.result
            ctype = CType(f"{result.spelling} *", "", "pointer", False, 8, result)
            param = replace(param, type=ctype, role="new", holds_status=True)
        if param.role in ("handle", "drop", "new"):
            handle = self.handle(ctype.target if param.role == "new" and ctype.target else ctype)
            if handle is None:
                raise GeneratorError("is not a handle")
            return replace(param, handle=handle)
        if param.is_buffer:
            if ctype.target is None:
                raise GeneratorError("is not a pointer")
            return replace(param, sites=tuple(self.sites(ctype.target)))
        return param

    def command(self, number: int, call: Call, function: Function) -> Command:
        unknown = {*call.roles, *call.sets, *call.fills} - {p.name for p in function.params}
        if unknown:
            raise GeneratorError(f"has no parameter {', '.join(sorted(unknown))}")
        params = []
        for variable in function.params:
            try:
                params.append(self.param(call, function, variable))
            except GeneratorError as error:
                raise GeneratorError(f"{variable.name}: {error}") from error
        stub = Function(call.name, self.status, tuple(Variable(p.name, p.type) for p in params))
        command = Command(number, function, stub, tuple(params), call.flags, call.sets, call.fills)
        outputs = [p for p in command.having("out", "inout", "result") if not p.anywhere]
        if outputs and call.flags.keys() & {"post", "learn"}:
            raise GeneratorError("has outputs, so it cannot be posted")
        return command


def load_api(path: Path, flags: Sequence[str]) -> Api:
    """Reads an annotation file and its headers, with the compiler's -I `flags`."""
    annotations = read_annotations(path)
    headers = read_headers(annotations.includes, [*flags, *(f"-D{d}" for d in annotations.defines)])
    binder = _Binder(annotations, headers)
    commands, problems = [], []
    for call in annotations.calls.values():
        try:
            if call.name not in headers.functions:
                raise GeneratorError("is not in the headers")
            if call.number is not None:
                commands.append(binder.command(call.number, call, headers.functions[call.name]))
        except GeneratorError as error:
            problems.append(f"{call.where}: {call.name}: {error}")
    if problems:
        raise GeneratorError("\n".join(problems))
    return Api(annotations, headers, tuple(commands))
