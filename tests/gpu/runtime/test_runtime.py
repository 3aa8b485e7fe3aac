# SPDX-License-Identifier: MIT
"""libcudart without a GPU: its interface, and its cases on the simulated driver."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PREFIX = Path(os.environ["VGPU_PREFIX"])
PROGRAMS = Path(os.environ["VGPU_BUILD"]) / "tests/gpu/runtime"
TOOLKIT = Path(os.environ["VGPU_TOOLKIT"])
FAKE = Path(os.environ["VGPU_FAKE_CUDA"])
OURS = PREFIX / "lib/vgpu/guest/libcudart.so.13"
NVIDIAS = TOOLKIT / "lib64/libcudart.so.13"
STUB = TOOLKIT / "lib64/stubs/libcuda.so"
TOOLKIT12 = os.environ["VGPU_TOOLKIT12"]
needs_cuda12 = pytest.mark.skipif(not TOOLKIT12, reason="built without CUDA 12's headers")


def run(*command, **environment):
    command = ["env", *(f"{name}={value}" for name, value in environment.items()), *command]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    return result


@pytest.fixture
def on_driver(tmp_path):
    """Runs a command on our runtime, directly above another libcuda."""

    def run_on(driver, *command):
        (tmp_path / OURS.name).unlink(missing_ok=True)
        (tmp_path / OURS.name).symlink_to(OURS)
        (tmp_path / "libcuda.so.1").unlink(missing_ok=True)
        (tmp_path / "libcuda.so.1").symlink_to(driver)
        return run(*command, LD_LIBRARY_PATH=tmp_path)

    return run_on


def evaluating(library, expression):
    """A command that loads the library with dlopen, and prints the expression."""
    script = f"""
from ctypes import *
rt, number = CDLL({str(library)!r}), c_int(-1)
rt.cudaGetErrorName.restype = c_char_p
print({expression})"""
    return sys.executable, "-c", script


def exports(library):
    return set(run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split())


def test_exports_are_nvidias_with_their_version():
    assert exports(OURS) == exports(NVIDIAS)


@needs_cuda12
def test_exports_of_cuda_12_are_nvidias_with_their_version():
    name = "libcudart.so.12"
    assert exports(OURS.with_name(name)) == exports(Path(TOOLKIT12) / "lib64" / name)
    assert re.findall(r"SONAME +(\S+)", run("objdump", "-p", OURS.with_name(name)).stdout) == [name]


@needs_cuda12
def test_a_cuda_12_program_through_vgpu(tmp_path):
    command = PREFIX / "bin/vgpu", "run", "--", PROGRAMS / "runtime12"
    result = run(*command, VGPU_CUDA_LIBRARY=FAKE, VGPU_RUNTIME_DIR=tmp_path)
    assert result.stdout == "ok runtime12\n"


def test_depends_on_libc_and_the_public_driver_api_alone():
    assert re.findall(r"NEEDED +(\S+)", run("objdump", "-p", OURS).stdout) == [
        "libcuda.so.1",
        "libc.so.6",
    ]
    assert "cuGetExportTable" not in run("nm", "-D", "--undefined-only", OURS).stdout


@pytest.mark.parametrize(
    "expression",
    [
        "[rt.cudaGetErrorName(code) for code in range(10001)]",
        "rt.cudaGetDeviceCount(byref(number)), rt.cudaGetLastError(), rt.cudaGetLastError()",
        "rt.cudaFree(None), rt.cudaSetDevice(0), rt.cudaPeekAtLastError()",
        "rt.cudaDriverGetVersion(byref(number)), number.value",
        "rt.cudaRuntimeGetVersion(byref(number)), number.value",
    ],
)
def test_answers_as_nvidias_does_when_the_driver_cannot_start(on_driver, expression):
    ours, theirs = (on_driver(STUB, *evaluating(lib, expression)) for lib in (OURS, NVIDIAS))
    assert ours.stdout == theirs.stdout


def test_refusal_says_its_name_once(on_driver):
    calls = "rt.cudaGLGetDevices(), rt.cudaGLGetDevices(), rt.cudaGetLastError()"
    result = on_driver(STUB, *evaluating(OURS, calls))
    assert result.stdout == "801 801 801\n"
    assert result.stderr == "vgpu: cudaGLGetDevices is not supported\n"


def test_cases_directly_on_the_simulated_driver(on_driver):
    assert " 0 failed" in on_driver(FAKE, PROGRAMS / "runtime").stdout


@pytest.mark.parametrize("program", ["runtime", "runtime-per-thread"])
def test_cases_through_vgpu(program, tmp_path):
    command = PREFIX / "bin/vgpu", "run", "--", PROGRAMS / program
    assert " 0 failed" in run(*command, VGPU_CUDA_LIBRARY=FAKE, VGPU_RUNTIME_DIR=tmp_path).stdout
