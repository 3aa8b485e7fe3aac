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
    if not api.annotations.soname:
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
    sized = [p for p in command.params if mentions(p.argument, param)]
    if not sized:
        return None
    least = max(int(n) for p in sized for n in ["0", *re.findall(r"-(\d+)", p.argument)])
    plain = all(p.is_buffer and not p.sites and p.argument == param.name for p in sized)
    sizes = " + ".join(f"sizeof({p.element})" for p in sized)
    large = f"{LARGE_BYTES} / ({sizes})" if plain else "0"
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
    alignment = f"_Alignof({element})"
    if param.anywhere and param.element == "uint8_t":  # the bytes may be complex doubles
        alignment = "count_ % 16 ? 1 : 16"
    shape = f"count_, sizeof({element}), {alignment}, {DIRECTIONS[param.role]}"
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
    if param.anywhere:
        yield f"trial_anywhere(trial_, {index}, &{name});"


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


def haste(command: Command) -> str:
    return next((flag for flag in ("post", "learn", "memo") if flag in command.flags), "none")


def hasty_function(api: Api, command: Command) -> str:
    """A library's export, unless hand-written code stands between that and the stub."""
    call = api.annotations.calls[command.name]
    by_hand = "guest" in call.flags or call.adapters
    return command.name if api.annotations.soname and not by_hand else f"post_{command.name}"


def trial(api: Api, command: Command) -> Iterator[str]:
    yield f"G_STATIC_ASSERT({len(command.params)} < MAX_PARAMS);"
    for param in command.params:
        yield f"{param.type.writable().declare(param.name)} = {{0}};"
    for param in (*command.having("host"), *command.wire_order):
        yield from argument(command, param)
    arguments = command.stub.arguments()
    waiting = f"remote_{command.name}({arguments})"
    if command.may_skip_wait:
        condition = command.flags[haste(command)] or "true"
        hasty = f"{hasty_function(api, command)}({arguments})"
        yield f"trial_begin(trial_, trial_posts(trial_) && ({condition}));"
        yield f"trial_end(trial_, trial_posts(trial_) ? {hasty} : {waiting});"
    else:
        yield from ("trial_begin(trial_, false);", f"trial_end(trial_, {waiting});")


def is_tried(api: Api, command: Command) -> bool:
    """A library's hand-written functions have no taps, and are left to the tests on a GPU."""
    return not (api.annotations.soname and command.by_hand_on_host)


def is_of_kind(handle: Handle | None, kind: int) -> bool:
    return handle is not None and handle.kind == kind


def makes(param: Param, kind: int) -> bool:
    if param.role == "new":
        return is_of_kind(param.handle, kind)
    return param.role == "out" and any(
        is_of_kind(s.handle, kind) for s in param.sites if not s.path
    )


def add_kind(api: Api, handle: Handle) -> str:
    """Errands prefer commands that reach the library, and handles that the guest names."""
    tried = (c for c in api.commands if is_tried(api, c))
    ranked, kind = (
        sorted(tried, key=lambda c: (c.by_hand_on_host, not c.having("new"))),
        handle.kind,
    )
    makers = (c for c in ranked if any(makes(p, kind) for p in c.params))
    takers = (c for c in ranked if any(is_of_kind(p.handle, kind) for p in c.having("handle")))
    maker, taker = (
        next((f"&commands_[{api.commands.index(c)}]" for c in found), "NULL")
        for found in (makers, takers)
    )
    accepts = api.annotations.handles[handle.accepts].constant if handle.accepts else "0"
    return f"trial_add_kind((Kind){{{kind}, {handle.literals}, {accepts}, {maker}, {taker}}});"


def trials(api: Api) -> Iterator[str]:
    yield from (f'#include "{api.module}-remote.h"', '#include "tests/round-trip/trial.h"')
    if not api.annotations.soname:
        yield f'#include "{api.module}-policy.h"'
    rows, invalid = [], api.annotations.errors.get("invalid", "0")
    for command in api.commands:
        name, run = command.name, "NULL"
        if is_tried(api, command):
            run = f"try_{name}"
            yield from block(f"static void {run}(Trial *trial_)", trial(api, command))
        about = f"{int(command.by_hand_on_host)}, HASTE_{haste(command).upper()}, {invalid}"
        rows.append(f'{{"{api.module}", "{name}", {opcode(api, command)}, {about}, {run}}},')
    yield from block("static const Command commands_[] =", rows, "};")
    added = [add_kind(api, handle) for handle in api.annotations.handles.values()]
    added.append("trial_add_commands(commands_, G_N_ELEMENTS(commands_));")
    yield from block("__attribute__((constructor)) static void add_module(void)", added)


def tap_arguments(api: Api) -> str:
    return "".join(f"--wrap=host_{c.name}\n" for c in api.commands if c.by_hand_on_host)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-I", dest="includes", action="append", default=[])
    parser.add_argument("api", type=Path)
    parser.add_argument("outputs", nargs="+", type=Path)
    args = parser.parse_args()
    api = load_api(args.api, [f"-I{folder}" for folder in args.includes])
    emitters = {"library.c": library, "taps.c": taps, "trials.c": trials, "policy.h": policy}
    for output in args.outputs:
        part = output.name.removeprefix(f"{api.module}-")
        text = tap_arguments(api) if part == "taps.args" else render(emitters[part](api))
        output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
