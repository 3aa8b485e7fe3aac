# SPDX-License-Identifier: MIT
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def prefix():
    return Path(os.environ["VGPU_PREFIX"])


@pytest.fixture
def vgpu(prefix):
    """Runs the command with no GPU in sight, unless `env` brings one."""

    def run(*arguments, env=None, root=prefix):
        return subprocess.run(
            [root / "bin/vgpu", *arguments],
            env={**os.environ, "CUDA_VISIBLE_DEVICES": "", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=280,
        )

    return run


@pytest.fixture
def fake_gpu(prefix, tmp_path):
    """An environment with the simulated driver behind vgpu, and as the native driver too.

    NVIDIA's runtime accepts only NVIDIA's driver, so the native side gets vgpu's runtime.
    """
    driver = os.environ.get("VGPU_FAKE_CUDA")
    if not driver or not (prefix / "libexec/vgpu/measure-cuda").exists():
        pytest.skip("built without nvcc")
    native = tmp_path / "native"
    native.mkdir()
    (native / "libcuda.so.1").symlink_to(driver)
    (native / "libcudart.so.13").symlink_to(prefix / "lib/vgpu/guest/libcudart.so.13")
    return {
        "VGPU_CUDA_LIBRARY": driver,
        "LD_LIBRARY_PATH": str(native),
        "CUDA_VISIBLE_DEVICES": "0",
    }
