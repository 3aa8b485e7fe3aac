# SPDX-License-Identifier: MIT
"""When the calls of a library wait, and what the user reads, shown on the made-up libtoy."""

import pytest

LATE = "vgpu: {} had returned when it failed with code 6; this wait reports that"


@pytest.fixture
def case(run, built):
    """Runs a case of toy/cases.c, and returns the lines of its stderr."""

    def run_case(name, **variables):
        variables = {"LD_LIBRARY_PATH": built / "round-trip/toy"} | variables
        program, worker = "round-trip/toy/toy-calls", "round-trip/toy/toy-worker"
        result = run(program, "-p", f"/{name}", worker=worker, **variables)
        assert f"ok 1 /{name}\n" in result.stdout
        return result.stderr.splitlines()

    return run_case


@pytest.mark.parametrize(
    "name",
    [
        *("first-use-waits", "settings-change-the-signature", "memos-follow-settings"),
        *("memos-are-never-stale", "scalars-anywhere", "bad-handles", "capture", "contexts"),
    ],
)
def test_quietly(case, name):
    assert case(name) == []


def test_a_late_failure_is_named_once(case):
    assert case("late-failure") == [LATE.format("toyFill")]


def test_a_late_failure_spoils_no_memo(case):
    assert case("failed-setting-spoils-no-memo") == [LATE.format("toySetMode")]


def test_each_unsupported_function_is_named_once(case):
    too_new, left_out = case("unsupported-functions")
    assert "toyTooNew" in too_new
    assert "toyLeftOut" in left_out


def test_a_host_without_the_library_says_so_once(case):
    (line,) = case("no-library", LD_LIBRARY_PATH="")
    assert line.startswith("vgpu: the program needs libtoy.so.1, and the host cannot load it")


def test_the_summary_counts_calls_and_waits(case):
    head, *rows = (line.split()[1:4] for line in case("steady-state", VGPU_TRACE="summary"))
    assert head == ["command", "calls", "waits"]
    assert {name: (int(calls), int(waits)) for name, calls, waits in rows if "toy" in name} == {
        "toyCreate": (10, 1),
        "toySetMode": (10, 2),
        "toyDescribe": (2, 2),
        "toyDestroy": (10, 0),
        "toyCountCalls": (1, 1),
    }
