# SPDX-License-Identifier: MIT
"""The ICD in front of hosts that are old, failing or missing."""

import os
import subprocess
from pathlib import Path

import pytest

PREFIX = Path(os.environ["VGPU_PREFIX"])
OWN_ICD = PREFIX / "lib/vgpu/guest/libvgpu-opencl.so"
OLD_ICD = os.environ["VGPU_OLD_ICD"]


def run(*command, **env):
    return subprocess.run(
        command, env={**os.environ, **env}, capture_output=True, text=True, timeout=200
    )


def run_through(library, *command):
    vgpu = [PREFIX / "bin/vgpu", "run", "--mode", "isolated", "--"]
    return run(*vgpu, *command, VGPU_OPENCL_LIBRARY=str(library))


def reports(result):
    return [line for line in result.stderr.splitlines() if line.startswith("vgpu: ")]


def test_the_only_platform_is_vgpu():
    result = run_through("libpocl.so.2", "clinfo", "--list")
    assert [line for line in result.stdout.splitlines() if "Platform" in line] == [
        "Platform #0: vgpu"
    ]
    assert result.stderr == ""


def test_an_opencl_1_2_host_serves_every_case():
    result = run_through(OLD_ICD, os.environ["VGPU_OPENCL_CASES"])
    assert result.returncode == 0, result.stdout
    assert "ok a_kernel_from_a_binary_samples_an_image" in result.stdout


def test_failures_on_the_host_reach_the_application():
    result = run_through(OLD_ICD, os.environ["VGPU_OPENCL_FAULTS"])
    assert result.returncode == 0, result.stdout
    assert "ok a_dead_worker_fails_waits_and_callbacks" in result.stdout
    assert len(reports(result)) == 1, result.stderr


@pytest.mark.parametrize(
    ("library", "cause"),
    [
        ("/nonexistent/libgpu.so", "No such file"),
        ("libm.so.6", "not an OpenCL ICD"),
        (OWN_ICD, "vgpu's own ICD"),
    ],
)
def test_a_bad_library_gives_no_platform_and_one_line(library, cause):
    result = run_through(library, "clinfo", "--list")
    assert "Platform" not in result.stdout
    [line] = reports(result)
    assert cause in line
    assert "--opencl-library" in line


def test_no_daemon_gives_no_platform_and_one_line(tmp_path):
    (tmp_path / "vgpu.icd").write_text(f"{OWN_ICD}\n")
    result = run("clinfo", OCL_ICD_VENDORS=str(tmp_path), VGPU_SOCKET="/nonexistent/a.sock")
    assert result.stdout.splitlines()[0].split() == ["Number", "of", "platforms", "0"]
    [line] = result.stderr.splitlines()
    assert "/nonexistent/a.sock" in line


def test_the_icd_needs_only_libc_and_exports_only_its_entry_points():
    headers = run("objdump", "-p", OWN_ICD).stdout.splitlines()
    needed = [line for line in headers if "NEEDED" in line]
    assert needed
    assert all("libc.so" in line or "ld-linux" in line for line in needed)
    assert run("nm", "-D", "--defined-only", "-j", OWN_ICD).stdout.split() == [
        "clGetExtensionFunctionAddress",
        "clGetPlatformInfo",
        "clIcdGetPlatformIDsKHR",
    ]
