# SPDX-License-Identifier: MIT
"""A program's CUDA_VISIBLE_DEVICES, on the simulated driver's two devices."""

import os
import sys

import pytest

COMMON = "GPU-73696d75-6c61-7465-6420-47505520"
FIRST, SECOND = COMMON + "3000", COMMON + "3100"
NO_DEVICE = "error 100"
# Uses each device, and prints the digit in its UUID.
LIST = """
from ctypes import *
cuda, count, uuid = CDLL("libcuda.so.1"), c_int(), create_string_buffer(16)
if status := cuda.cuInit(0):
    print("error", status, end="")
cuda.cuDeviceGetCount(byref(count))
for device in range(count.value):
    context, pointer, ordinal = c_void_p(), c_uint64(), c_int(-1)
    assert not cuda.cuDevicePrimaryCtxRetain(byref(context), device)
    assert not cuda.cuCtxSetCurrent(context)
    assert not cuda.cuMemAlloc_v2(byref(pointer), c_size_t(64))
    assert not cuda.cuPointerGetAttribute(byref(ordinal), 9, pointer) and ordinal.value == device
    assert not cuda.cuDeviceGetUuid_v2(uuid, device)
    print(uuid.value.decode()[-1], end="")
"""


@pytest.fixture
def rig(rig, toolkit):
    rig.use_real_worker()
    rig.env["VGPU_CUDA_LIBRARY"] = os.environ["VGPU_FAKE_CUDA"]
    return rig


def seen_with(rig, value, *wrapper):
    result = rig.run("run", *wrapper, sys.executable, "-ISc", LIST, CUDA_VISIBLE_DEVICES=value)
    assert result.returncode == 0, result.stderr
    explained = result.stdout == NO_DEVICE and value not in ("", "-1")
    assert len(result.stderr.splitlines()) == explained
    assert ("CUDA_VISIBLE_DEVICES" in result.stderr) == explained
    return result.stdout


def test_lists_as_nvidia_documents_them(rig):
    daemon = rig.start()
    expected = {
        "0,1": "01",
        "0": "0",
        "1": "1",
        "1,0": "10",
        " 1, 0,": "10",
        "1,-1,0": "1",
        "0,2,1": "0",
        f"{SECOND},0": "10",
        SECOND[:-2]: "1",
        **dict.fromkeys(["", "-1", "2", "0,0", f"1,{SECOND}", "all", "GPU-", COMMON], NO_DEVICE),
        "9" * 5000: NO_DEVICE,
    }
    assert {value: seen_with(rig, value) for value in expected} == expected
    assert daemon.log().endswith("vgpud: ready\n")


def test_a_program_chooses_only_among_the_daemons_devices(rig):
    rig.start(CUDA_VISIBLE_DEVICES="1")
    assert seen_with(rig, "0") == seen_with(rig, SECOND) == "1"
    assert seen_with(rig, "1") == seen_with(rig, FIRST) == NO_DEVICE


def test_with_a_private_daemon_the_list_applies_once(rig):
    assert seen_with(rig, "1") == "1"
    assert seen_with(rig, "1,0", "/usr/bin/env", "CUDA_VISIBLE_DEVICES=1") == "0"
    assert seen_with(rig, "") == NO_DEVICE
