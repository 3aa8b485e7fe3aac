# SPDX-License-Identifier: MIT
"""cuDNN without a GPU: NVIDIA's own descriptors, and a library that echoes what it is sent."""

import os
import re
import subprocess
from pathlib import Path

import pytest

RUN = [Path(os.environ["VGPU_PREFIX"]) / "bin/vgpu", "run", "--mode", "isolated", "--"]
HERE = Path(os.environ["VGPU_BUILD"]) / "tests/gpu/libraries/cudnn"
NVIDIA = os.environ["VGPU_TOOLKIT_LIBRARIES"]
STEPS = 50
SCALARS = [str(step + 0.5) for step in range(STEPS)]


def run(library_path, *cases):
    environment = os.environ | {"LD_LIBRARY_PATH": library_path, "VGPU_TRACE": "summary"}
    command = [*RUN, HERE / "cudnn-cases", *cases]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def echo(role):
    """Returns the scalars that the library saw, and how often each command waited."""
    stderr = run(f"{HERE}:{NVIDIA}", role).stderr
    rows = re.findall(r"(?m)^vgpu: (\w*[cC]udnn\w+) +\d+ +(\d+)", stderr)
    scalars = re.findall(r"(?m)^(?:execute|scale) (\S+)$", stderr)
    return scalars, {name: int(waits) for name, waits in rows}


def test_descriptors_behave_as_nvidias():
    assert " 0 failed, 0 skipped" in run(NVIDIA, "about_", "descriptor_").stdout


@pytest.mark.parametrize("role", ["echo_execute", "echo_scale"])
def test_scalars_arrive_and_steady_calls_do_not_wait(role):
    scalars, waits = echo(role)
    assert scalars == SCALARS
    assert max(waits.values()) <= 2, waits


def test_a_pinned_scalar_is_read_before_the_call_returns():
    assert echo("echo_execute_pinned")[0] == SCALARS


def test_ctc_labels_arrive():
    assert echo("echo_labels")[1]["vgpuCudnnCtcWorkspaceSize"] == 1
