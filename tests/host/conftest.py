# SPDX-License-Identifier: MIT
import os
import tempfile
from pathlib import Path

import pytest
from rig import Rig


@pytest.fixture
def rig():
    # pytest's own directories are too long for sockets.
    with tempfile.TemporaryDirectory(prefix="vgpu-test-", dir="/tmp") as directory:
        made = Rig(Path(directory))
        yield made
        made.close()


@pytest.fixture
def workshop(rig):
    """A rig whose PATH has this machine's compilers."""
    rig.env["PATH"] = os.environ["PATH"]
    return rig


@pytest.fixture
def toolkit():
    root = Path(os.environ["VGPU_TOOLKIT"])
    if not (root / "bin/nvcc").exists():
        pytest.skip("the CUDA toolkit is not installed")
    return root
