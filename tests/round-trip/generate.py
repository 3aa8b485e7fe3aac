# SPDX-License-Identifier: MIT
"""generate.py [-I DIR]... API OUTPUT...: writes the generated parts of the round-trip test."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from generator.annotations import Handle
from generator.code import block, each, render
from generator.model import Api, Command, Param, load_api

LARGE_BYTES = 200_000
DIRECTIONS = {
    "in": "SENT",
    "out": "RETURNED",
    "new": "RETURNED",
    "inout": "SENT | RETURNED | RETURNED_ON_FAILURE",
    "result": "RETURNED | RETURNED_ON_FAILURE",
}


def opcode(api: Api, command: Command) -> int:
    return api.annotations.number << 16 | command.number


def mentions(expression: str, param: Param) -> bool:
    return param.name in re.findall(r"\w+", expression)


def record(api: Api, command: Command) -> str:
    arguments = "".join(f"{{&{p.name}, sizeof {p.name}}}, " for p in command.params)
    return f"return record({opcode(api, command)}, (Argument[]){{{arguments}{{0}}}});"


def library(api: Api) -> Iterator[str]:
    """The recording fake."""
    yield from (*api.preamble(), '#include "tests/round-trip/recorder.h"')
    yield "CUresult cuInit(unsigned flags) { return flags; }"
    for command in api.commands:
        if not command.by_hand_on_host:
            yield from block(command.function.prototype(), [record(api, command)])


def taps(api: Api) -> Iterator[str]:
    """Wrappers of the worker's hand-written functions, which record a call or pass it on."""
    yield from (*api.preamble(), '#include "tests/round-trip/recorder.h"')
    for command in api.commands:
        if command.by_hand_on_host:
            function, name = command.function, command.name
            head = function.prototype(f"__wrap_host_{name}")
            yield from (f"{function.prototype(f'__real_host_{name}')};", f"{head};")
            body = [
                "static _Atomic bool noted_;",
                f"if (mailbox()) {record(api, command)}",
                f'note_reached("{name}", &noted_);',
                f"return __real_host_{name}({function.arguments()});",
            ]
            yield from block(head, body)


def policy(api: Api) -> Iterator[str]:
    """A policy that changes nothing, and lets every command be posted."""
    yield "#define vgpu_policy_gate() 0"
    yield "#define vgpu_policy_may_post() true"
    yield "#define vgpu_policy_handle(kind, handle) (handle)"
    yield "#define vgpu_policy_result(status, sync) (status)"
    conditions = " ".join(command.flags.get("post", "") for command in api.commands)
    for name in sorted(set(re.findall(r"(vgpu_\w+)\(", conditions))):
        yield f"#define {name}(...) true"


def count_for(command: Command, param: Param) -> str | None:
    """A small value for a parameter that sizes others."""
    sized = [p for p in command.params if p.role != "host" and mentions(p.argument, param)]
    if not sized:
        return None
    least = max(int(n) for p in sized for n in ["0", *re.findall(r"-(\d+)", p.argument)])
    plain = all(p.is_buffer and not p.sites and p.argument == param.name for p in sized)
    large = f"{LARGE_BYTES} / sizeof({sized[0].element})" if plain else "0"
    return f"trial_count(trial_, {least}, {large})"


def choose_union_member(param: Param, element: str) -> Iterator[str]:
    """Makes one of the conditions of the buffer's handles true, or none."""
    conditions = list(dict.fromkeys(site.condition for site in param.sites if site.condition))
    if conditions:
        yield f"G_STATIC_ASSERT({len(conditions)} < VARIANTS);"
    for number, condition in enumerate(conditions):
        field, value = condition.replace("@", element).split("==")
        step = " + i_" if "@" in condition else ""
        chosen = f"(trial_variant(trial_){step}) % {len(conditions) + 1} == {number}"
        yield f"if ({chosen}) {field} = {value};"


def places(param: Param, index: int, buffer: str, *, sent: bool) -> list[str]:
    element = f"{buffer}[i_]"
    lines = list(choose_union_member(param, element))
    for site in param.sites:
        kind = site.handle.constant if site.handle and not (sent and site.only_out) else "0"
        tell = "trial_sends" if sent else "trial_returns"
        place = f"(void *)&{element}{site.path}"
        lines.append(f"{site.guard(element)}{tell}(trial_, {index}, {place}, {kind});")
    return lines


def buffer(command: Command, param: Param, index: int) -> Iterator[str]:
    name, element = param.name, f"__typeof__({param.element})"
    count = "1" if param.role == "new" else param.count
    shape = f"count_, sizeof({element}), _Alignof({element}), {DIRECTIONS[param.role]}"
    yield f"const uint64_t count_ = {count};"
    yield f'{element} *answer_ = trial_buffer(trial_, {index}, "{name}", &{name}, {shape});'
    yield "if (!answer_) break;"
    if value := count_for(command, param):
        yield f"*{name} = {value};"
    if param.role == "new" and param.handle:
        yield f"trial_returns(trial_, {index}, answer_, {param.handle.constant});"
    if param.role in ("in", "inout"):
        yield from each("count_", places(param, index, f"(({element} *){name})", sent=True))
    if param.role != "in":
        yield from each("count_", places(param, index, "answer_", sent=False))


def argument(command: Command, param: Param) -> Iterator[str]:
    index, name = command.params.index(param), param.name
    start = f'trial_, {index}, "{name}"'
    if param.role in DIRECTIONS:
        yield from block("do", buffer(command, param, index), "} while (0);")
    elif param.handle:
        dropped = int(param.role == "drop")
        yield f"trial_handle({start}, &{name}, {param.handle.constant}, {dropped});"
    elif param.role in ("string", "blob"):
        yield f"trial_{param.role}({start}, &{name});"
    elif param.role == "host":
        yield f"trial_host_value({start}, {int(param.argument == 'NULL')});"
    else:
        yield f"trial_value({start}, &{name}, sizeof {name});"
        if value := count_for(command, param):
            yield f"{name} = {value};"
        elif mentions(command.flags.get("post", ""), param):
            yield f"if (trial_posts(trial_) && trial_variant(trial_) % 4 < 3) {name} = 0;"


def trial(command: Command) -> Iterator[str]:
    yield f"G_STATIC_ASSERT({len(command.params)} < MAX_PARAMS);"
    for param in command.params:
        const = "const " if param.type.const and param.type.shape != "pointer" else ""
        yield f"{param.type.declare(param.name).removeprefix(const)} = {{0}};"
    for param in (*command.having("host"), *command.wire_order):
        yield from argument(command, param)
    call = f"{command.name}({command.stub.arguments()})"
    if "post" in command.flags:
        yield f"trial_begin(trial_, trial_posts(trial_) && ({command.flags['post'] or 'true'}));"
        yield f"trial_end(trial_, trial_posts(trial_) ? post_{call} : remote_{call});"
    else:
        yield from ("trial_begin(trial_, false);", f"trial_end(trial_, remote_{call});")


def makes(param: Param, handle: Handle) -> bool:
    if param.role == "new":
        return param.handle == handle
    return param.role == "out" and any(s.handle == handle and not s.path for s in param.sites)


def kind(api: Api, handle: Handle) -> str:
    """Errands prefer commands that reach the library, and handles that the guest names."""
    ranked = sorted(api.commands, key=lambda c: (c.by_hand_on_host, not c.having("new")))
    makers = [c for c in ranked if any(makes(p, handle) for p in c.params)]
    takers = [c for c in ranked if any(p.handle == handle for p in c.having("handle"))]
    maker, taker = (
        f"&all_commands[{api.commands.index(found[0])}]" if found else "NULL"
        for found in (makers, takers)
    )
    accepts = api.annotations.handles[handle.accepts].constant if handle.accepts else "0"
    return f"[{handle.constant}] = {{{handle.literals}, {accepts}, {maker}, {taker}}},"


def trials(api: Api) -> Iterator[str]:
    for header in (f"{api.module}-remote.h", f"{api.module}-policy.h", "tests/round-trip/trial.h"):
        yield f'#include "{header}"'
    rows = []
    for command in api.commands:
        name = command.name
        yield from block(f"static void try_{name}(Trial *trial_)", trial(command))
        flags = f"{int(command.by_hand_on_host)}, {int('post' in command.flags)}"
        rows.append(f'{{"{name}", {opcode(api, command)}, {flags}, try_{name}}},')
    yield from block("const Command all_commands[] =", rows, "};")
    yield "const unsigned n_commands = G_N_ELEMENTS(all_commands);"
    kinds = [kind(api, handle) for handle in api.annotations.handles.values()]
    yield from block("const Kind kinds[] =", kinds, "};")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-I", dest="includes", action="append", default=[])
    parser.add_argument("api", type=Path)
    parser.add_argument("outputs", nargs="+", type=Path)
    args = parser.parse_args()
    api = load_api(args.api, [f"-I{folder}" for folder in args.includes])
    texts = {
        "library.c": render(library(api)),
        "taps.c": render(taps(api)),
        "taps.args": "".join(f"--wrap=host_{c.name}\n" for c in api.commands if c.by_hand_on_host),
        "trials.c": render(trials(api)),
        f"{api.module}-policy.h": render(policy(api)),
    }
    for output in args.outputs:
        output.write_text(texts[output.name], encoding="utf-8")


if __name__ == "__main__":
    main()
