# SPDX-License-Identifier: MIT
"""The whole path: real programs in real VMs, on vgpud with PoCL and the simulated CUDA driver."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from guest import Guest
from support import BUILD, PREFIX, eventually

FAKE_CUDA = os.environ["VGPU_FAKE_CUDA"]
OPENCL_PROBES = ["cl_build_binary", "cl_subbuffer_rect", "cl_user_events"]
PROBES = BUILD / "tests/probes"
MEASURE_CUDA = PREFIX / "libexec/vgpu/measure-cuda"
TENANTS = "first", "second"

CUDA_ERROR_OUT_OF_MEMORY = 2

needs_cuda = pytest.mark.skipif(not MEASURE_CUDA.exists(), reason="built without nvcc")

# A child of the agent loads the driver afresh, so it has a connection and a stderr of its own.
CUDA_HELPERS = """
def with_cuda(function, **variables):
    reader, writer = os.pipe()
    def child():
        os.dup2(writer, 2)
        os.environ.update(variables)
        os.write(2, f"{function(ctypes.CDLL('libcuda.so.1'))}".encode())
    pid = fork(child, user=0)
    os.close(writer)
    with open(reader) as output:
        *lines, value = output.read().split("\\n")
    assert join(pid) is None
    return ast.literal_eval(value), lines

def enter_context(cuda):
    context = ctypes.c_void_p()
    assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0

def pin(cuda, size):
    return cuda.cuMemAllocHost_v2(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size))

def start_cuda_program():
    program = subprocess.Popen(
        PREFIX / "libexec/vgpu/measure-cuda", stdin=-1, stdout=-1, stderr=-1, text=True, bufsize=1
    )
    assert program.stdout.readline() == "ready\\n"
    return program

def ask(program, request):
    print(request, file=program.stdin)
    return program.stdout.readline().strip()
"""


class Daemon:
    def __init__(self, directory):
        self.directory = directory
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [PREFIX / "bin/vgpud", "--runtime-dir", self.directory]
            + [f"--tenant={name}" for name in TENANTS],
            env=os.environ | {"VGPU_CUDA_LIBRARY": FAKE_CUDA},
            stderr=subprocess.PIPE,
            text=True,
        )
        assert any("ready" in line for line in self.process.stderr)

    def stop(self, number):
        self.process.send_signal(number)
        self.process.wait()

    def busy_workers(self, tenant):
        """Those of this daemon's directory that have blobs, unlike the spare ones."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                arguments = (process / "cmdline").read_text().split("\0")
                ours = any(a.startswith(f"{self.directory}/") and tenant in a for a in arguments)
                if ours and "memfd:vgpu-blob" in (process / "maps").read_text():
                    found.append(int(process.name))
            except (OSError, UnicodeError):
                continue
        return found


@pytest.fixture(scope="module")
def daemon(sockets):
    daemon = Daemon(sockets / "daemon")
    yield daemon
    daemon.stop(signal.SIGTERM)


@pytest.fixture(scope="module")
def guests(daemon):
    paths = [daemon.directory / f"{name}.sock" for name in TENANTS]
    with Guest(paths[0], "--window=256M") as first, Guest(paths[1]) as second:
        for guest in first, second:
            assert guest.result() == "up"
            guest(CUDA_HELPERS)
        yield first, second
        assert first("kernel_complaints()") == second("kernel_complaints()") == []


def assert_one_line(guest, words, **variables):
    """A program fails, and vgpu says why once."""
    status, _, errors = guest(f"run({str(PROBES / OPENCL_PROBES[0])!r}, **{variables})")
    lines = [line for line in errors.splitlines() if line.startswith("vgpu:")]
    assert status > 0
    assert len(lines) == 1, errors
    assert words in lines[0]


@pytest.mark.parametrize("name", OPENCL_PROBES)
def test_opencl_probe_in_two_vms_at_once(guests, name):
    for guest in guests:
        guest.start(f"run({str(PROBES / name)!r})")
    for status, output, errors in [guest.result() for guest in guests]:
        assert status == 0 and "vgpu:" not in errors, errors
        assert output.startswith("ok ")
    for guest in guests:
        assert guest("counter('connections'), counter('window_used')") == (0, 0)


@needs_cuda
def test_burst_of_launches_rings_few_doorbells(guests):
    guest = guests[0]
    guest("program = start_cuda_program()")
    assert guest("counter('doorbells')") > 0
    # Whenever the host deschedules the guest, the worker sleeps. `vgpu bench --vm` has the target.
    assert float(guest("ask(program, 'doorbells 100000')")) < 5000
    assert guest("program.communicate(), program.returncode") == (("", ""), 0)


@needs_cuda
def test_full_window(guests):
    statuses, lines = guests[0](
        "with_cuda(lambda cuda: [enter_context(cuda), pin(cuda, 256 * MIB), pin(cuda, MIB)][1:])"
    )
    assert statuses == [CUDA_ERROR_OUT_OF_MEMORY, 0]
    assert len(lines) == 1
    assert "window has no room" in lines[0]


@needs_cuda
def test_dead_worker_fails_only_its_program(daemon, guests):
    eventually(lambda: not daemon.busy_workers("first"))
    for guest in guests:
        guest("program = start_cuda_program()")
    (worker,) = daemon.busy_workers("first")
    os.kill(worker, signal.SIGKILL)

    assert guests[0]("ask(program, 'launch-sync 10')").startswith("error: ")
    assert "worker" in guests[0]("program.communicate()[1]")
    assert float(guests[1]("ask(program, 'launch-sync 10')")) > 0

    guests[1]("program.kill(); program.wait()")
    eventually(lambda: not daemon.busy_workers("second"))
    assert guests[1]("counter('connections'), counter('window_used')") == (0, 0)


@needs_cuda
def test_dead_daemon_fails_only_new_programs(daemon, guests):
    guest = guests[0]
    guest("program = start_cuda_program()")
    daemon.stop(signal.SIGKILL)
    assert_one_line(guest, "no vgpud serves this VM")
    assert float(guest("ask(program, 'launch-sync 10')")) > 0

    daemon.start()
    assert guest("with_cuda(lambda cuda: cuda.cuInit(0))") == (0, [])
    assert float(guest("ask(program, 'launch-sync 10')")) > 0
    assert guest("program.communicate(), program.returncode") == (("", ""), 0)


def test_doctor_in_a_guest(guests):
    status, output, _ = guests[0]("run(VGPU, 'doctor')")
    assert status == 0
    assert "this guest has /dev/vgpu0" in output


def test_missing_node_is_explained(guests):
    guest = guests[1]
    assert_one_line(guest, "name it in VGPU_DEVICE", VGPU_DEVICE="/dev/vgpu7")
    assert_one_line(guest, "name a vgpu device", VGPU_DEVICE="/dev/null")

    guest("(virtio,) = Path('/sys/bus/virtio/drivers/virtio_vgpu').glob('virtio*')")
    guest("pci = virtio.resolve().parent; (virtio.parent / 'unbind').write_text(virtio.name)")
    assert_one_line(guest, "has refused the device")
    guest("run('rmmod', 'virtio_vgpu')")
    assert_one_line(guest, "the kernel module is not loaded")
    guest("(pci / 'remove').write_text('1')")
    assert_one_line(guest, "this machine has no vgpu device")
