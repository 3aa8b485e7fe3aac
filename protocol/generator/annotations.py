# SPDX-License-Identifier: MIT
"""Parses an annotation file, whose language protocol/api/README.md describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from .headers import GeneratorError

FLAGS = {"post", "sync", "guest", "host", "learn", "memo", "contextless"}
BUFFER_ROLES = ("in", "out", "inout", "result")
ANYWHERE_ROLES = ("any_in", "any_out", "any_inout")
ROLES = {*BUFFER_ROLES, *ANYWHERE_ROLES}
ROLES |= {"new", "drop", "blob", "value", "host", "status", "handle", "null"}
_ROLE = re.compile(r"(?P<name>\w+)(?:\[(?P<count>[^]]+)\]|\((?P<value>[^?]+)\))?(?:\?(?P<if>.+))?")


@dataclass(frozen=True)
class Role:
    name: str
    argument: str = ""
    condition: str = ""


@dataclass(frozen=True)
class Handle:
    type: str
    kind: int
    literals: int = 0
    owner: str = ""
    accepts: str = ""

    @property
    def constant(self) -> str:
        return f"VGPU_KIND_{self.type}"


@dataclass(frozen=True)
class Call:
    where: str
    name: str
    number: int | None
    flags: dict[str, str]
    """Each flag, with its condition or ""."""
    roles: dict[str, Role]
    alias: str
    sets: tuple[str, ...]
    """The handle that the call changes, and then the parameters that say what in it."""
    usual_roles: dict[str, Role]
    """From the last `params` line."""
    fills: tuple[str, ...]
    """The handles whose whole contents the call replaces."""
    adapters: dict[str, str]
    """From the last `via` line."""


@dataclass
class Annotations:
    module: str = ""
    number: int = 0
    status: str = ""
    soname: str = ""
    """Empty unless the module is a library on libcuda's connection."""
    prefixes: tuple[str, ...] = ()
    errors: dict[str, str] = field(default_factory=dict)
    usual_roles: dict[str, Role] = field(default_factory=dict)
    adapters: dict[str, str] = field(default_factory=dict)
    numbers: dict[int, str] = field(default_factory=dict)
    defines: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    refused_headers: list[str] = field(default_factory=list)
    handles: dict[str, Handle] = field(default_factory=dict)
    structs: dict[str, dict[str, Role]] = field(default_factory=dict)
    calls: dict[str, Call] = field(default_factory=dict)


def _logical_lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    where = ""
    words: list[str] = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        text = line.partition("#")[0]
        if text[:1].strip():
            if words:
                yield where, words
            where, words = f"{path}:{number}", []
        words += text.split()
    if words:
        yield where, words


def _roles(words: list[str]) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for word in words:
        names, _, text = word.partition("=")
        match = _ROLE.fullmatch(text)
        if not match or match["name"] not in ROLES:
            raise ValueError(f"{word} is neither a flag nor NAME=ROLE")
        role = Role(match["name"], match["count"] or match["value"] or "", match["if"] or "")
        roles |= dict.fromkeys(names.split(","), role)
    return roles


def _family(pattern: str) -> list[str]:
    """Expands braces as a shell does."""
    choices = [part.split(",") for part in re.split(r"[{}]", pattern)]
    return ["".join(parts) for parts in product(*choices)]


def _calls(api: Annotations, where: str, words: list[str]) -> Iterator[Call]:
    first, pattern, *options = words
    flags, settings, rest = {}, {}, []
    for word in options:
        flag, _, condition = word.partition("?")
        key, _, value = word.partition("=")
        if flag in FLAGS:
            flags[flag] = condition
        elif key in ("alias", "sets", "fills"):
            settings[key] = value
        else:
            rest.append(word)
    names = _family(pattern)
    aliases = _family(settings["alias"]) if "alias" in settings else [""] * len(names)
    sets = tuple(settings["sets"].split(":")) if "sets" in settings else ()
    fills = tuple(settings["fills"].split(",")) if "fills" in settings else ()
    shared = (sets, api.usual_roles, fills, api.adapters)
    for index, (name, alias) in enumerate(zip(names, aliases, strict=True)):
        number = None if first == "-" else int(first) + index
        yield Call(where, name, number, flags, _roles(rest), alias, *shared)


def _handle(name: str, kind: str, words: list[str]) -> Handle:
    options = dict(word.split("=") for word in words)
    literals, owner = int(options.pop("literals", "0")), options.pop("owner", "")
    handle = Handle(name, int(kind), literals, owner, options.pop("accepts", ""))
    if options:
        raise ValueError(f"a handle has no option {', '.join(options)}")
    return handle


def _add_call(api: Annotations, call: Call) -> None:
    if call.name in api.calls:
        raise ValueError(f"{call.name} is at {api.calls[call.name].where} already")
    if call.number is not None and api.numbers.setdefault(call.number, call.name) != call.name:
        raise ValueError(f"{call.name} has the number of {api.numbers[call.number]}")
    api.calls[call.name] = call


def _read_line(api: Annotations, where: str, words: list[str]) -> None:
    match words:
        case ["module", name, number]:
            api.module, api.number = name, int(number)
        case ["status", name]:
            api.status = name
        case ["define", *defines]:
            api.defines += defines
        case ["include", *headers]:
            api.includes += headers
        case ["refuse", *headers]:
            api.refused_headers += headers
        case ["handle", name, kind, *options]:
            api.handles[name] = _handle(name, kind, options)
        case ["struct", name, *rules]:
            api.structs[name] = _roles(rules)
        case ["library", soname, *prefixes]:
            api.soname, api.prefixes = soname, tuple(prefixes)
        case ["errors", *codes]:
            api.errors = dict(code.split("=") for code in codes)
        case ["params", *rules]:
            api.usual_roles = _roles(rules)
        case ["via", *rules]:
            pairs = (rule.split("=", 1) for rule in rules)
            api.adapters = {name: text for names, text in pairs for name in names.split(",")}
        case [number, _, *_] if number == "-" or number.isdigit():
            for call in _calls(api, where, words):
                _add_call(api, call)
        case _:
            raise ValueError(f"{' '.join(words)} is not a directive or a call")


def read_annotations(path: Path) -> Annotations:
    api = Annotations()
    for where, words in _logical_lines(path):
        try:
            _read_line(api, where, words)
        except ValueError as error:
            raise GeneratorError(f"{where}: {error}") from error
    if not api.module or not api.status:
        raise GeneratorError(f"{path}: the module or the status line is missing")
    return api
