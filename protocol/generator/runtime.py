# SPDX-License-Identifier: MIT
"""Writes what is mechanical in libcudart: its entry points, error names and version script.

An entry point prepares the thread, calls rt_NAME() and keeps a failure as the last error.
"""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .headers import Function, GeneratorError, Headers, read_headers
from .runtime_forward import forward_body
from .runtime_spec import MAJORS, Call, Spec, read_spec

_BANNER = "/* Generated from the toolkit's headers and cudart.api. */\n"
_STREAM = "cudaStream_t"


@dataclass
class Output:
    prototypes: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)

    def define(self, prototype: str, body: Sequence[str]) -> None:
        self.definitions.append("\n    ".join([f"{prototype}\n{{", *body]) + "\n}\n")

    def export(self, function: Function, body: Sequence[str]) -> None:
        self.exports.append(function.name)
        self.define(f"RT_EXPORT {function.prototype()}", body)


@dataclass(frozen=True)
class Api:
    headers: Headers
    per_thread: dict[str, str]
    """Each call's name in a program that is built with per-thread default streams."""

    def declared(self, name: str) -> Function:
        if name not in self.headers.functions:
            raise GeneratorError(f"no header declares {name}")
        return self.headers.functions[name]

    def variants(self, function: Function) -> Iterator[tuple[Function, bool]]:
        yield function, False
        if function.name in self.per_thread:
            yield replace(function, name=self.per_thread[function.name]), True


def _read_api(spec: Spec, include_dir: Path) -> Api:
    flags = [f"-I{include_dir}"]
    renamed = read_headers(spec.includes[:1], [*flags, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])
    suffixed = [name for name in renamed.functions if name.endswith(("_ptsz", "_ptds"))]
    per_thread = {name.rpartition("_")[0]: name for name in suffixed}
    return Api(read_headers(spec.includes, flags), per_thread)


def _arguments(function: Function, per_thread: bool) -> list[str]:
    return [
        f"rt_per_thread({p.name})" if per_thread and p.type.spelling == _STREAM else p.name
        for p in function.params
    ]


def _inner_prototype(function: Function, extra: Sequence[str] = ()) -> str:
    params = [*(p.type.declare(p.name) for p in function.params), *extra]
    return f"RtStatus rt_{function.name}({', '.join(params) or 'void'})"


def _entry_point(out: Output, call: Call, function: Function, arguments: Sequence[str]) -> None:
    inner = call.name if call.kind == "forward" else call.target
    work = f"rt_{inner}({', '.join(arguments)})"
    if "standalone" in call.qualifiers:
        body = [f"return rt_finish({work});"]
    elif "contextless" in call.qualifiers:
        body = [f"return rt_finish(rt_need_driver() ?: {work});"]
    else:
        body = [
            "RtStatus status_;",
            f"do status_ = rt_need_context() ?: {work};",
            "while (rt_should_retry(status_));",
            "return rt_finish(status_);",
        ]
    out.export(function, body)


def _plain(out: Output, api: Api, call: Call) -> None:
    function = api.declared(call.name)
    has_stream = any(p.type.spelling == _STREAM for p in function.params)
    told = call.name in api.per_thread and not has_stream
    extra_params = ["bool per_thread"] if told else []
    if call.kind == "written" and call.arguments != ("...",):
        if call.name in api.per_thread:
            raise GeneratorError(f"{call.name} has a per-thread variant: give it no arguments")
        _entry_point(out, call, function, call.arguments)
        return
    if call.kind == "written":
        declaration = f"{_inner_prototype(replace(function, name=call.target), extra_params)};"
        if declaration not in out.prototypes:
            out.prototypes.append(declaration)
    elif told:
        raise GeneratorError(f"{call.name} has a per-thread variant and no stream: write it")
    else:
        prototype = _inner_prototype(function, extra_params)
        out.define(f"static {prototype}", forward_body(call, function, api.headers))
    for variant, per_thread in api.variants(function):
        extra = [str(per_thread).lower()] if told else []
        _entry_point(out, call, variant, [*_arguments(variant, per_thread), *extra])


def _ordered(out: Output, api: Api, call: Call) -> None:
    function = api.declared(call.name)
    out.prototypes.append(f"{_inner_prototype(function, ['RtOrder order'])};")
    for variant, per_thread in api.variants(function):
        order = f"(RtOrder){{{'cudaStreamPerThread' if per_thread else 'NULL'}, false}}"
        _entry_point(out, call, variant, [*_arguments(variant, per_thread), order])
    if twin := api.headers.functions.get(call.name + "Async"):
        for variant, per_thread in api.variants(twin):
            *arguments, stream = _arguments(variant, per_thread)
            _entry_point(out, call, variant, [*arguments, f"(RtOrder){{{stream}, true}}"])


def _refuse(out: Output, function: Function) -> None:
    out.export(function, ["static atomic_flag said;", "return rt_refuse(__func__, &said);"])


def _undeclared_names(spec: Spec, include_dir: Path) -> list[str]:
    names = {call.name for call in spec.calls.values() if call.kind == "refused"}
    for header in spec.refused_headers:
        # WGL is the part for Windows.
        text = (include_dir / header).read_text("utf-8")
        names.update(re.findall(r"CUDARTAPI\s+(cuda(?!WGL)\w+)", text))
    return sorted(names)


def _error_table(headers: Headers) -> str:
    rows = []
    for name in headers.enums["cudaError"]:
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Z][a-z]+", name.removeprefix("cudaError"))
        rows.append(f'    {{{name}, "{name}", "{" ".join(words).lower()}"}},\n')
    return f"const RtError rt_errors[] = {{\n{''.join(rows)}    {{0}},\n}};\n"


def generate(spec: Spec, include_dir: Path) -> Output:
    api, out = _read_api(spec, include_dir), Output()
    for call in spec.calls.values():
        if call.kind in ("forward", "written"):
            _plain(out, api, call)
        elif call.kind == "ordered":
            _ordered(out, api, call)
        elif call.kind == "exported":
            out.exports.append(call.name)

    answered = set(out.exports)
    for name, function in api.headers.functions.items():
        if name.startswith("cuda") and name not in answered:
            for variant, _ in api.variants(function):
                _refuse(out, variant)
    no_parameters = api.declared("cudaGetLastError")
    for name in _undeclared_names(spec, include_dir):
        out.definitions.append(f"#undef {name}")  # a header may make it mean a later version
        _refuse(out, replace(no_parameters, name=name))
    out.definitions.append(_error_table(api.headers))
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("annotations", "include_dir", "header", "source", "version_script"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--major", required=True, choices=MAJORS, help="the headers' CUDA version")
    args = parser.parse_args()
    try:
        out = generate(read_spec(args.annotations, args.major), args.include_dir)
    except GeneratorError as error:
        sys.exit(f"{parser.prog}: {error}")

    args.header.write_text("\n".join([_BANNER, *out.prototypes, ""]))
    preamble = [
        '#include "guest-driver/cudart/runtime.h"\n',
        '#pragma GCC diagnostic ignored "-Wmissing-prototypes"',
        '#pragma GCC diagnostic ignored "-Wunused-parameter"\n',
    ]
    args.source.write_text("\n".join([_BANNER, *preamble, *out.definitions]))
    names = "".join(f"    {name};\n" for name in sorted(out.exports))
    version = f"libcudart.so.{args.major}"
    args.version_script.write_text(f"{version} {{\n  global:\n{names}  local: *;\n}};\n")


if __name__ == "__main__":
    main()
