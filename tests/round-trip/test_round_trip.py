# SPDX-License-Identifier: MIT
"""Every command of CUDA and its libraries makes a checked trip through stub, ring and worker.

Commands that go to the library run on the installed worker, over the recording fake. The others
end in hand-written functions, so they run on a worker that is linked with a tap before each of
those. The same worker shows that the driver cases run every one of those functions.

The hand-written functions of the libraries are only listed here, and need the tests on a GPU.
"""

import os
import re
from itertools import product
from pathlib import Path

import pytest

TAPPED_WORKER = "round-trip/tapped-worker"
APIS = Path(__file__).parents[2] / "protocol/api"
LIBRARIES = os.environ["VGPU_LIBRARY_MODULES"].split()
# The driver cases that are enough to reach all hand-written functions.
TOPICS = [
    *("box_3d_small", "capture_shows", "context_stack", "device_", "graph_", "ipc_"),
    *("launch_clusters", "library_", "link_", "memory_pointer", "module_"),
]


def annotations(module):
    return re.sub(r"#.*", "", (APIS / f"{module}.api").read_text())


def commands(module, *, by_hand):
    """Read without the generator, so that one that it loses is missed."""
    return {
        "".join(parts)
        for family, rest in re.findall(r"(?m)^\d+ +(\S+)(.*(?:\n +.*)*)", annotations(module))
        for parts in product(*(part.split(",") for part in re.split(r"[{}]", family)))
        if by_hand == (family.startswith("vgpu") or "host" in rest.split())
    }


def listed(result, verdict):
    return set(re.findall(rf"(?m)^{verdict} (\w+)$", result.stdout))


@pytest.mark.parametrize("module", LIBRARIES)
def test_commands_of_a_library(run, built, tmp_path, module):
    for library in LIBRARIES:
        soname = re.search(r"(?m)^library +(\S+)", annotations(library))[1]
        (tmp_path / soname).symlink_to(built / "round-trip/liblibraries-recording.so")
    result = run(
        "round-trip/library-round-trip",
        module,
        LD_LIBRARY_PATH=tmp_path,
        VGPU_TEST_MAILBOX=tmp_path / "mailbox",
    )
    assert listed(result, "ok") == commands(module, by_hand=False)
    assert listed(result, "other") == commands(module, by_hand=True)


@pytest.mark.parametrize(("sort", "worker"), [("library", None), ("by-hand", TAPPED_WORKER)])
def test_commands_of_the_driver(run, tmp_path, sort, worker):
    result = run(
        "round-trip/round-trip",
        sort,
        worker=worker,
        driver="round-trip/libcuda-recording.so",
        VGPU_TEST_MAILBOX=tmp_path / "mailbox",
    )
    assert listed(result, "ok") == commands("cuda", by_hand=sort == "by-hand")


def test_the_driver_cases_run_every_hand_written_function(run, built, tmp_path):
    cases, reached = "gpu/driver/driver-cases", tmp_path / "reached"
    if not (built / cases).exists():
        pytest.skip("the driver cases need nvcc")
    run(cases, *TOPICS, worker=TAPPED_WORKER, VGPU_TEST_REACHED=reached)
    assert set(reached.read_text().split()) == commands("cuda", by_hand=True)
