# SPDX-License-Identifier: MIT
"""What the tests' host and guest sides share."""

import os
import time
from pathlib import Path

PREFIX = Path(os.environ["VGPU_PREFIX"])
BUILD = Path(os.environ["VGPU_BUILD"])
VGPU = PREFIX / "bin/vgpu"
QEMU = PREFIX / "libexec/vgpu/qemu-system-x86_64"
IMAGES = PREFIX / "share/vgpu/vm"

PAGE = 4096
MIB = 1 << 20
CUDA, OPENCL = 1, 2
MEMORY = 3

# Only a failing test waits this long.
PATIENCE = 120


def eventually(condition):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value
