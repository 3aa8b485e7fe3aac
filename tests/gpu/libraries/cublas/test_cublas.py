# SPDX-License-Identifier: MIT
"""The cuBLAS cases that can run on the simulated driver, and the waits that they take."""

import os
import re
import subprocess
from pathlib import Path

import pytest

CASES = os.environ["VGPU_CASES"]
FAKE_CUDA = os.environ["VGPU_FAKE_CUDA"]
NVIDIA = Path(os.environ["VGPU_TOOLKIT"]) / "lib64"
VGPU_RUN = [Path(os.environ["VGPU_PREFIX"]) / "bin/vgpu", "run", "--mode", "isolated", "--"]
WITHOUT_A_HANDLE = ["versions_agree", "statuses_have_names", "lt_descriptors"]


def run(launcher, libraries, cases):
    variables = {
        "LD_LIBRARY_PATH": libraries,
        "VGPU_CUDA_LIBRARY": FAKE_CUDA,
        "VGPU_TRACE": "summary",
    }
    result = subprocess.run(
        [*launcher, CASES, *cases],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(f"ok {case}" in result.stdout for case in cases)
    return result.stderr


@pytest.fixture
def fake_libraries(tmp_path):
    for name in ("libcublas.so.13", "libcublasLt.so.13"):
        (tmp_path / name).symlink_to(os.environ["VGPU_FAKE_CUBLAS"])
    return tmp_path


def test_nvidias_own_libraries_answer_as_the_cases_expect(tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(FAKE_CUDA)
    run([], f"{tmp_path}:{NVIDIA}", WITHOUT_A_HANDLE)


def test_versions_descriptors_and_transfers():
    run(VGPU_RUN, NVIDIA, [*WITHOUT_A_HANDLE, "transfers_"])


def test_modes_products_and_failures(fake_libraries):
    cases = ["modes_", "creating_", "gemm_reads", "gemm_fails", "lt_matmul_fails"]
    run(VGPU_RUN, fake_libraries, cases)


@pytest.mark.parametrize(
    ("case", "product"), [("steady_gemm", "cublasSgemm_v2"), ("steady_lt", "vgpuLtMatmul")]
)
def test_only_the_first_products_wait(fake_libraries, case, product):
    summary = run(VGPU_RUN, fake_libraries, [case])
    rows = re.findall(r"(?m)^vgpu: ((?:cublas|vgpuLt)\w+) +(\d+) +(\d+) ", summary)
    assert (product, "200") in [(name, calls) for name, calls, _ in rows]
    assert [name for name, _, waits in rows if int(waits) > 4] == []
