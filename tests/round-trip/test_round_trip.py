# SPDX-License-Identifier: MIT
"""Every command of cuda.api makes a checked trip through its stub, a ring and the worker.

Commands that go to the library run on the installed worker, over the recording fake. The others
end in hand-written functions, so they run on a worker that is linked with a tap before each of
those. The same worker shows that the driver cases run every one of those functions.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PREFIX = Path(os.environ["VGPU_PREFIX"])
TESTS = Path(os.environ["VGPU_BUILD"]) / "tests"
API = Path(__file__).parents[2] / "protocol/api/cuda.api"
# The driver cases that are enough to reach all hand-written functions.
TOPICS = [
    *("box_3d_small", "capture_shows", "context_stack", "device_", "graph_", "ipc_"),
    *("launch_clusters", "library_", "link_", "memory_pointer", "module_"),
]


def commands(*, by_hand):
    """Read without the generator, so that one that it loses is missed."""
    lines = re.findall(r"^\d+ +(\w+)(.*(?:\n +.*)*)", API.read_text(), re.MULTILINE)
    return {
        name
        for name, rest in lines
        if by_hand == (name.startswith("vgpu") or "host" in rest.split())
    }


def run(prefix, library, *command, **variables):
    result = subprocess.run(
        [prefix / "bin/vgpu", "run", "--mode", "isolated", "--", *command],
        env=os.environ | {"VGPU_CUDA_LIBRARY": library} | variables,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert result.returncode == 0, re.sub(r"(?m)^ok .*\n", "", result.stdout) + result.stderr
    return set(re.findall(r"(?m)^ok (\w+)$", result.stdout))


def round_trip(prefix, sort, tmp_path):
    library = TESTS / "round-trip/libcuda-recording.so"
    program = TESTS / "round-trip/round-trip"
    return run(prefix, library, program, sort, VGPU_TEST_MAILBOX=tmp_path / "mailbox")


@pytest.fixture
def tapped_prefix(tmp_path):
    for part in ["bin", "lib/vgpu/guest", "libexec/vgpu/linker", "share/vgpu/opencl-vendors"]:
        shutil.copytree(PREFIX / part, tmp_path / part, symlinks=True)
    shutil.copy(TESTS / "round-trip/tapped-worker", tmp_path / "libexec/vgpu/vgpu-worker")
    return tmp_path


def test_commands_reach_the_library(tmp_path):
    assert round_trip(PREFIX, "library", tmp_path) == commands(by_hand=False)


def test_commands_reach_their_hand_written_functions(tapped_prefix, tmp_path):
    assert round_trip(tapped_prefix, "by-hand", tmp_path) == commands(by_hand=True)


def test_the_driver_cases_run_every_hand_written_function(tapped_prefix, tmp_path):
    cases, reached = TESTS / "gpu/driver/driver-cases", tmp_path / "reached"
    if not cases.exists():
        pytest.skip("the driver cases need nvcc")
    run(tapped_prefix, TESTS / "fake/libcuda-fake.so", cases, *TOPICS, VGPU_TEST_REACHED=reached)
    assert set(reached.read_text().split()) == commands(by_hand=True)
