# SPDX-License-Identifier: MIT
"""The driver cases on the simulated driver, directly and through vgpu, and vgpu's own failures."""

import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

import pytest

PREFIX = Path(os.environ["VGPU_PREFIX"])
FAKE = Path(os.environ["VGPU_FAKE_CUDA"])
PROGRAMS = Path(os.environ["VGPU_BUILD"]) / "tests/gpu/driver"
CASES = PROGRAMS / "driver-cases"
VGPU_RUN = [PREFIX / "bin/vgpu", "run"]
IPC_HANDLES_SIZE = 128
TIMEOUT = 180
NEED_VGPU = ["threads_are_not_held_up_by_anothers_upload"]


def run(*command, stdin=b"", **variables):
    environment = os.environ | {"VGPU_CUDA_LIBRARY": FAKE} | variables
    result = subprocess.run(
        command, input=stdin, env=environment, capture_output=True, timeout=TIMEOUT
    )
    stdout, stderr = result.stdout.decode(), result.stderr.decode()
    assert result.returncode == 0, re.sub(r"(?m)^ok .*\n", "", stdout) + stderr
    return stdout, stderr


def run_through_vgpu(*command, **variables):
    return run(*VGPU_RUN, "--mode", "isolated", "--", *command, **variables)


def skipped(output):
    return re.findall(r"(?m)^skipped (\w+)$", output)


def only_line(stderr):
    (line,) = stderr.splitlines()
    assert line.startswith("vgpu: ")
    return line


class Host:
    """A daemon with the tenants a and b."""

    def __init__(self, directory):
        self.dir = directory
        self.guests = []
        log = directory / "log"
        with log.open("w") as stderr:
            arguments = ["--runtime-dir", directory, "--cuda-library", FAKE]
            arguments += ["--tenant", "a", "--tenant", "b"]
            self.daemon = subprocess.Popen([PREFIX / "bin/vgpud", *arguments], stderr=stderr)
        while "vgpud: ready" not in log.read_text():
            assert self.daemon.poll() is None, log.read_text()
            time.sleep(0.02)

    def command(self, tenant, role):
        return [*VGPU_RUN, "--socket", self.dir / f"{tenant}.sock", "--", CASES, role]

    def start(self, tenant, role):
        guest = subprocess.Popen(self.command(tenant, role), stdin=PIPE, stdout=PIPE, stderr=PIPE)
        self.guests.append(guest)
        return guest

    def busy_workers(self):
        """Only a worker that has a guest shares more than its session page."""
        pids = [int(record.name) for record in (self.dir / "processes").iterdir()]
        maps = {pid: Path(f"/proc/{pid}/maps").read_text() for pid in pids}
        return {pid for pid in pids if len(re.findall(r" rw-s .*memfd:", maps[pid])) > 1}

    def close(self):
        for process in [*self.guests, self.daemon]:
            process.terminate()
            process.wait(TIMEOUT)


@pytest.fixture
def host():
    # pytest's own directories are too long for sockets.
    with tempfile.TemporaryDirectory(prefix="vgpu-test-", dir="/tmp") as directory:
        made = Host(Path(directory))
        yield made
        made.close()


def finish(guest):
    stdout, stderr = guest.communicate(timeout=TIMEOUT)
    assert guest.returncode == 0, stdout + stderr
    return stderr.decode()


@pytest.mark.parametrize(
    ("program", "needs_gpu"), [("driver-cases", ["link_joins_two_inputs"]), ("driver-fault", [])]
)
class TestCases:
    def test_directly(self, program, needs_gpu, tmp_path):
        (tmp_path / "libcuda.so.1").symlink_to(FAKE)
        stdout, _ = run(PROGRAMS / program, LD_LIBRARY_PATH=tmp_path)
        assert [name for name in skipped(stdout) if name not in NEED_VGPU] == needs_gpu

    def test_through_vgpu(self, program, needs_gpu):
        stdout, _ = run_through_vgpu(PROGRAMS / program)
        assert skipped(stdout) == needs_gpu


def test_a_killed_worker_fails_its_guest_alone(host):
    victim = host.start("a", "lose_the_worker")
    assert [victim.stdout.readline() for _ in range(2)] == [b"ready\n"] * 2
    (worker,) = host.busy_workers()
    bystander = host.start("b", "work_before_and_after")
    assert bystander.stdout.readline() == b"ready\n"

    os.kill(worker, signal.SIGKILL)
    assert "worker" in only_line(finish(victim))
    assert finish(bystander) == ""
    run(*host.command("a", "work_before_and_after"))


def test_a_dead_daemon_fails_only_new_connections(host):
    guest = host.start("a", "work_before_and_after")
    assert guest.stdout.readline() == b"ready\n"
    host.daemon.kill()
    host.daemon.wait()

    libraries, socket = PREFIX / "lib/vgpu/guest", host.dir / "a.sock"
    _, stderr = run(CASES, "fail_to_start", LD_LIBRARY_PATH=libraries, VGPU_SOCKET=socket)
    assert "vgpud" in only_line(stderr)
    assert str(socket) in stderr
    assert finish(guest) == ""


def test_a_host_without_a_driver_says_so(tmp_path):
    _, stderr = run_through_vgpu(CASES, "fail_to_start", VGPU_CUDA_LIBRARY=tmp_path / "missing")
    assert len(re.findall(r"(?m)^vgpu: .*no CUDA driver", stderr)) == 1


def test_ipc_handles_work_only_within_a_tenant(host):
    owner = host.start("a", "ipc_offer")
    handles = owner.stdout.read(IPC_HANDLES_SIZE)
    run(*host.command("b", "ipc_be_refused"), stdin=handles)
    run(*host.command("a", "ipc_accept"), stdin=handles)
    finish(owner)


def test_a_forked_child_gets_errors():
    run_through_vgpu(CASES, "call_in_a_forked_child")


def test_an_unsupported_function_says_its_name_once():
    _, stderr = run_through_vgpu(CASES, "call_what_vgpu_lacks")
    assert "cuGraphicsUnregisterResource" in only_line(stderr)


def test_a_function_that_the_host_lacks_is_unsupported():
    run_through_vgpu(CASES, "call_what_the_host_lacks")


def test_no_wrapper_of_the_guests_reaches_the_driver():
    run_through_vgpu(CASES, "hide_a_wrapper_among_prelinked_parts")


def test_export_tables_are_refused_with_the_cure():
    _, stderr = run_through_vgpu(CASES, "ask_for_an_export_table")
    assert "-cudart=shared" in only_line(stderr)


def test_a_static_runtime_gets_one_clear_line():
    stdout, stderr = run_through_vgpu(PROGRAMS / "static-runtime")
    assert [name.startswith("cudaError") for name in stdout.split()] == [True, True]
    assert "static" in only_line(stderr)
    assert "-cudart=shared" in stderr
