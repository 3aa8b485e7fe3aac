# SPDX-License-Identifier: MIT
"""Reads the annotation file of the CUDA runtime, whose opening comment describes its format."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from .headers import GeneratorError

MAJORS = ("12", "13")
KINDS = ("forward", "written", "ordered", "exported", "refused")
QUALIFIERS = ("standalone", "contextless", "nullable")
_DIRECTIVES = (*KINDS, *QUALIFIERS, "include", "refused-header")
_CALL = re.compile(r"(?P<name>\w+)(=(?P<target>\w+))?(\((?P<arguments>.*)\))?")


@dataclass(frozen=True)
class Call:
    name: str
    kind: str
    qualifiers: frozenset[str] = frozenset()
    target: str = ""
    """The driver's function that a forwarded call becomes, or the call whose rt_ one does it."""
    arguments: tuple[str, ...] = ("...",)


@dataclass(frozen=True)
class Spec:
    includes: list[str]
    refused_headers: list[str]
    calls: dict[str, Call]


def _directives(path: Path, major: str) -> dict[str, list[str]]:
    words: dict[str, list[str]] = defaultdict(list)
    directive = only = ""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        items = line.partition("#")[0].split()
        if not items:
            continue
        if not line[0].isspace():
            directive, _, only = items.pop(0).partition("@")
        if directive not in _DIRECTIVES:
            raise GeneratorError(f"{path}:{number}: unknown directive '{directive}'")
        if only and only not in MAJORS:
            raise GeneratorError(f"{path}:{number}: unknown version of CUDA '{only}'")
        if only in ("", major):
            words[directive] += items
    return words


def read_spec(path: Path, major: str) -> Spec:
    words = _directives(path, major)
    calls: dict[str, Call] = {}
    for kind in KINDS:
        for word in words[kind]:
            match = _CALL.fullmatch(word)
            if not match:
                raise GeneratorError(f"{path}: '{word}' is not NAME[=DRIVER_CALL][(ARGUMENTS)]")
            name = match["name"]
            if name in calls:
                raise GeneratorError(f"{path}: {name} is named twice")
            default_target = "cu" + name.removeprefix("cuda") if kind == "forward" else name
            calls[name] = Call(
                name,
                kind,
                frozenset(q for q in QUALIFIERS if name in words[q]),
                match["target"] or default_target,
                tuple((match["arguments"] or "...").split(",")),
            )
    for qualifier in QUALIFIERS:
        for name in words[qualifier]:
            if name not in calls:
                raise GeneratorError(f"{path}: {name} is {qualifier}, but nothing answers it")
    return Spec(words["include"], words["refused-header"], calls)
