# SPDX-License-Identifier: MIT
"""Turns a call of the CUDA runtime into the driver's call that takes the same arguments."""

import re
from collections.abc import Iterator

from .headers import CType, Function, GeneratorError, Headers, Variable
from .runtime_spec import Call

# The runtime names a kernel by its host function; these find the driver's handle for it.
_RESOLVERS = {"CUfunction": "rt_function", "CUkernel": "rt_kernel"}


def _driver_function(headers: Headers, name: str) -> Function:
    """The function that `name` means in C, where a macro may add a version to it."""
    for candidate in sorted(headers.functions):
        if re.fullmatch(rf"{name}(_v\d)?", candidate):
            return headers.functions[candidate]
    raise GeneratorError(f"the driver has no {name}")


def _assert(condition: str) -> str:
    return f"_Static_assert({condition}, \"the runtime's type differs from the driver's\");"


def _layout_assertions(ours: CType, theirs: CType) -> Iterator[str]:
    """What must hold for a value of our type to be read as one of theirs."""
    if ours.canonical == theirs.canonical or not ours.size or not theirs.size:
        return
    if ours.shape == theirs.shape == "pointer" and ours.target and theirs.target:
        yield from _layout_assertions(ours.target, theirs.target)
    elif ours.shape == theirs.shape == "struct":
        yield _assert(f"sizeof({ours.canonical}) == sizeof({theirs.canonical})")
        if len(ours.fields) != len(theirs.fields):
            raise GeneratorError(f"{ours.spelling} and {theirs.spelling} have different fields")
        for mine, other in zip(ours.fields, theirs.fields, strict=True):
            yield _assert(
                f"RT_SAME_FIELD({ours.canonical}, {mine.name}, {theirs.canonical}, {other.name})"
            )
    elif ours.shape != "function":
        yield _assert(f"sizeof({ours.spelling}) == sizeof({theirs.spelling})")


def _convert(ours: Variable, theirs: CType, body: list[str]) -> str:
    """An expression of their type; statements that it needs go to `body`."""
    if ours.type.spelling == theirs.spelling:
        return ours.name
    if ours.type.spelling == "const void *" and theirs.spelling in _RESOLVERS:
        body.append(f"{theirs.declare('resolved')};")
        body.append(f"RT_TRY({_RESOLVERS[theirs.spelling]}({ours.name}, &resolved));")
        return "resolved"
    widened = ours.type.shape == theirs.shape == "scalar" and ours.type.size < theirs.size
    if not widened:
        body += _layout_assertions(ours.type, theirs)
    if ours.type.shape == "struct":
        return f"*({theirs.spelling} *)&{ours.name}"
    return f"({theirs.spelling}){ours.name}"


def forward_body(call: Call, function: Function, headers: Headers) -> list[str]:
    """The statements of a function, with `function`'s parameters, that returns the status."""
    driver = _driver_function(headers, call.target)
    params = {param.name: param for param in function.params}
    words = [w for word in call.arguments for w in (params if word == "..." else [word])]
    if len(words) != len(driver.params):
        raise GeneratorError(f"{call.name}: {driver.name} takes {len(driver.params)} arguments")

    body = []
    if "nullable" in call.qualifiers:
        body.append(f"if (!{function.params[0].name}) return cudaSuccess;")
    arguments = []
    for word, wanted in zip(words, driver.params, strict=True):
        if word in params:
            arguments.append(_convert(params[word], wanted.type, body))
        else:
            arguments.append("rt_thread.context" if word == "context" else word)
    return [*body, f"return {driver.name}({', '.join(arguments)});"]
