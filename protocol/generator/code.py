# SPDX-License-Identifier: MIT
"""Laying out generated C."""

from collections.abc import Iterable

NOTICE = "/* Generated from the API's headers and its annotation file. Do not edit. */"


def block(head: str, body: Iterable[str], end: str = "}") -> list[str]:
    return [f"{head} {{", *(f"    {line}" for line in body), end]


def each(count: str, body: list[str]) -> list[str]:
    """A loop with the index i_, or nothing if the body is empty."""
    return block(f"for (uint64_t i_ = 0; i_ < {count}; i_++)", body) if body else []


def render(lines: Iterable[str]) -> str:
    return "\n".join([NOTICE, *lines, ""])
