# SPDX-License-Identifier: MIT
"""The totals that end `./dev test` and `.ci/run` hide no failure and no skip."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def test_every_outcome_is_counted_and_explained(tmp_path):
    tests = [
        ("plain", "OK", "3 passed in 0.1s"),
        ("partly", "OK", "SKIPPED [1] a.py:1: no cmake\n2 passed, 1 skipped in 0.1s"),
        ("wholly", "OK", "SKIPPED [2] b.py:1: no MPS\n2 skipped in 0.1s"),
        ("by-status", "SKIP", "needs a GPU\n"),
        ("wrong", "FAIL", ""),
        ("slow", "TIMEOUT", ""),
    ]
    log = tmp_path / "testlog.json"
    log.write_text(
        "".join(json.dumps({"name": n, "result": r, "stdout": out}) + "\n" for n, r, out in tests)
    )
    command = [sys.executable, ROOT / "scripts/summarize_tests.py", log]
    assert subprocess.check_output(command, text=True).splitlines() == [
        "skipped in part: partly: SKIPPED [1] a.py:1: no cmake",
        "skipped: wholly: SKIPPED [2] b.py:1: no MPS",
        "skipped: by-status: needs a GPU",
        "failed: wrong (FAIL)",
        "failed: slow (TIMEOUT)",
        "2 passed, 2 failed, 2 skipped",
    ]


@pytest.mark.parametrize(
    ("failing", "last_line"),
    [
        ("nothing", "5 passed, 0 failed, 1 skipped"),
        ("build", "0 passed, 1 failed"),
        ("lint", "5 passed, 1 failed, 1 skipped"),
        ("test", "4 passed, 1 failed"),
    ],
)
def test_ci_fails_with_any_step(tmp_path, failing, last_line):
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    totals = "4 passed, 1 failed" if failing == "test" else "5 passed, 0 failed, 1 skipped"
    dev = tmp_path / "dev"
    dev.write_text(f'#!/bin/sh\n[ "$1" != test ] || echo "{totals}"\n[ "$1" != {failing} ]\n')
    dev.chmod(0o755)
    run = subprocess.run([tmp_path / ".ci/run"], capture_output=True, text=True)
    assert run.stdout.splitlines()[-1] == last_line
    assert (run.returncode == 0) == (failing == "nothing")
