# SPDX-License-Identifier: MIT
"""vgpud and NVIDIA's own MPS. No kernel runs, and no worker is killed."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import takewhile
from pathlib import Path

import pytest

PREFIX = Path(os.environ["VGPU_PREFIX"])
CONTROL = shutil.which("nvidia-cuda-mps-control")

pytestmark = pytest.mark.skipif(
    not (CONTROL and Path("/dev/nvidiactl").exists()), reason="needs an NVIDIA GPU and MPS"
)

# Makes a context, prints its socket, and allocates again when stdin ends.
PROGRAM = """
import ctypes as c, os, sys
cuda, context, pointer = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
print(os.environ["VGPU_SOCKET"], flush=True)
sys.stdin.read()
sys.exit(cuda.cuMemAlloc_v2(c.byref(pointer), c.c_size_t(4096)))
"""


def ask_mps(directory, command):
    env = os.environ | {"CUDA_MPS_PIPE_DIRECTORY": str(directory / "mps")}
    return subprocess.check_output([CONTROL], input=command + "\n", env=env, text=True, timeout=20)


def server_and_clients(directory):
    for log in (directory / "mps-log").iterdir():
        print(log.name, log.read_text()[-1500:])
    [server] = ask_mps(directory, "get_server_list").split()
    return server, ask_mps(directory, f"get_client_list {server}").split()


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@contextlib.contextmanager
def program(*options):
    command = [PREFIX / "bin/vgpu", "run", *options, sys.executable, "-c", PROGRAM]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        socket = run.stdout.readline().strip()
        assert socket
        yield Path(socket).parent
    assert run.returncode == 0


@contextlib.contextmanager
def daemon(directory):
    command = [PREFIX / "bin/vgpud", "--runtime-dir", directory, "--tenant=a:concurrent"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield "".join(takewhile(lambda line: line != "vgpud: ready\n", process.stderr))
        finally:
            process.terminate()
            assert process.wait(60) == 0


def test_a_private_daemon_runs_its_worker_under_mps_and_leaves_nothing(capfd):
    with program("--mode=concurrent") as directory:
        server, clients = server_and_clients(directory)
        recorded = [path.name for path in (directory / "processes").iterdir()]
    assert set(clients) & set(recorded)
    assert not any(map(is_running, [server, *recorded]))
    assert not directory.exists()
    assert capfd.readouterr().err == ""


def test_a_program_and_its_mps_survive_a_restart():
    with tempfile.TemporaryDirectory(dir="/tmp") as name, contextlib.ExitStack() as programs:
        directory = Path(name)
        option = f"--socket={name}/a.sock"
        try:
            with daemon(directory):
                programs.enter_context(program(option))
                server, before = server_and_clients(directory)
        finally:
            # Whatever happened, this daemon is the one that quits MPS.
            with daemon(directory) as log, programs, program(option):
                same_server, after = server_and_clients(directory)

        assert "adopted MPS" in log
        assert same_server == server
        assert set(before) & set(after)
        assert set(after) - set(before)
        assert not is_running(server)
