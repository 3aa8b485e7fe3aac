# SPDX-License-Identifier: MIT
"""Emits what libcuda exports and nobody writes by hand, and the tables that describe it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .code import block
from .headers import Function
from .model import Api

_VERSIONED = re.compile(r"(\w+?)(?:_v(\d))?(_ptsz|_ptds)?")


def _body(api: Api, function: Function) -> list[str] | None:
    """None when the function is written by hand."""
    calls, name = api.annotations.calls, function.name
    call = calls.get(name)
    plain = name.removesuffix("_ptsz").removesuffix("_ptds")
    if call and "guest" in call.flags:
        return None
    if call:
        callee = call.alias or f"{'post' if 'post' in call.flags else 'remote'}_{name}"
        return [f"return {callee}({function.arguments()});"]
    if plain in calls:
        return [
            "CUstream before_ = vgpu_default_stream;",
            "vgpu_default_stream = CU_STREAM_PER_THREAD;",
            f"CUresult status_ = {plain}({function.arguments()});",
            "vgpu_default_stream = before_;",
            "return status_;",
        ]
    return [*(f"(void){p.name};" for p in function.params), *_refusal(name)]


def _refusal(name: str) -> list[str]:
    return ["static atomic_bool said_;", f'return vgpu_refuse_once(&said_, "{name}");']


def _foreign_names(api: Api, include: Path) -> list[str]:
    """Functions whose headers need those of OpenGL, EGL or VDPAU: only the names are read."""
    text = "".join((include / h).read_text("utf-8") for h in api.annotations.refused_headers)
    names = set(re.findall(r"CUresult\s+CUDAAPI\s+(cu\w+)\s*\(", text))
    for name, versioned in re.findall(r"#define\s+(cu\w+)\s+(?:\w+\()?(cu\w+)", text):
        names |= {name, versioned}
    return sorted(names - api.headers.functions.keys())


def entry_points(api: Api, include: Path) -> list[tuple[str, int, bool, str]]:
    """Name, first CUDA version, per-thread flag and symbol of each cuGetProcAddress entry.

    cudaTypedefs.h has one type for each version of a function; the header's symbols are _v2, _v3
    and so on, in the same order. Where there are fewer types, the oldest symbols have none.
    """
    text = "".join(path.read_text("utf-8") for path in sorted(include.glob("cuda*Typedefs.h")))
    versions: dict[tuple[str, bool], set[int]] = defaultdict(set)
    for name, version, suffix in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d{4,})(_pt\w\w)?\)", text):
        versions[name, bool(suffix)].add(int(version))
    symbols: dict[tuple[str, bool], list[tuple[int, str]]] = defaultdict(list)
    for name in [*(f.name for f in api.library_functions), *_foreign_names(api, include)]:
        if match := _VERSIONED.fullmatch(name):
            symbols[match[1], bool(match[3])].append((int(match[2] or 1), name))
    return sorted(
        (name, version, per_thread, symbol)
        for (name, per_thread), known in versions.items()
        for version, (_, symbol) in zip(
            sorted(known, reverse=True),
            sorted(symbols[name, per_thread], reverse=True),
            strict=False,
        )
    )


def source(api: Api, include: Path) -> Iterator[str]:
    yield '#include "guest-driver/cuda/exports.h"'
    for function in api.library_functions:
        body = _body(api, function)
        if body:
            yield from block(function.prototype(), body)
    for name in _foreign_names(api, include):
        yield f'__attribute__((visibility("default"))) CUresult {name}(void);'
        yield from block(f"CUresult {name}(void)", _refusal(name))

    entries = [
        f'{{"{name}", {version}, {str(per_thread).lower()}, (void *){symbol}}},'
        for name, version, per_thread, symbol in entry_points(api, include)
    ]
    yield from block("const VgpuEntryPoint vgpu_entry_points[] =", entries, "};")
    yield f"const size_t vgpu_n_entry_points = {len(entries)};"

    names = {value: name for name, value in api.headers.enums["cudaError_enum"].items()}
    cases = [f'case {value}: return "{name}";' for value, name in names.items()]
    body = [*block("switch ((int)error)", cases), "return NULL;"]
    yield from block("const char *vgpu_error_name(CUresult error)", body)
