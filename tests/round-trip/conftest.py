# SPDX-License-Identifier: MIT
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def built():
    return Path(os.environ["VGPU_BUILD"]) / "tests"


@pytest.fixture
def run(tmp_path, built):
    """Runs a test program through vgpu, on the installed worker or on `worker`."""

    def through_vgpu(program, *arguments, worker=None, driver="fake/libcuda-fake.so", **variables):
        prefix = Path(os.environ["VGPU_PREFIX"])
        if worker:
            for part in ["bin", "lib/vgpu", "share/vgpu", "libexec/vgpu/linker"]:
                shutil.copytree(prefix / part, tmp_path / part, symlinks=True)
            shutil.copy(built / worker, tmp_path / "libexec/vgpu/vgpu-worker")
            prefix = tmp_path
        result = subprocess.run(
            [prefix / "bin/vgpu", "run", "--mode", "isolated", "--", built / program, *arguments],
            env=os.environ | {"VGPU_CUDA_LIBRARY": built / driver} | variables,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert result.returncode == 0, (
            re.sub(r"(?m)^(ok|other) .*\n", "", result.stdout) + result.stderr
        )
        return result

    return through_vgpu
