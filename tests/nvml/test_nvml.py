# SPDX-License-Identifier: MIT
"""The guest's NVML and `vgpu smi`, on a fake of the host's NVML."""

import csv
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from subprocess import PIPE

import pytest

PREFIX = Path(os.environ["VGPU_PREFIX"])
VGPU = PREFIX / "bin/vgpu"
BARE = "--format=csv,noheader,nounits"
TIMEOUT = 60

USE_CUDA = """
import ctypes, sys
cuda = ctypes.CDLL("libcuda.so.1")
print(cuda.cuInit(0) or cuda.cuDeviceGetName(ctypes.create_string_buffer(99), 99, 0), flush=True)
sys.stdin.read()
"""

USE_NVML = """
import os, threading
from ctypes import *
nvml = CDLL("libnvidia-ml.so.1")
def gpu(index):
    device = c_void_p()
    assert nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(device)) == 0
    return device
def name(device):
    text = create_string_buffer(96)
    return nvml.nvmlDeviceGetName(device, text, 96) or text.value
"""


def run(*command, status=0, **variables):
    result = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def smi(*arguments, **options):
    return run(VGPU, "run", "--mode=isolated", "--", "nvidia-smi", *arguments, **options)


def script(text):
    return [sys.executable, "-c", USE_NVML + textwrap.dedent(text)]


def run_script(text, **variables):
    return run(VGPU, "run", "--mode=isolated", "--", *script(text), **variables)


class Host:
    """A daemon with the tenants a and b."""

    def __init__(self, directory, variables):
        self.dir = directory
        self.listed = directory / "listed"
        variables = os.environ | variables | {"VGPU_FAKE_PROCESSES": self.listed}
        command = [PREFIX / "bin/vgpud", "--runtime-dir", directory, "--tenant=a", "--tenant=b"]
        self.processes = [subprocess.Popen(command, env=variables, stderr=PIPE, text=True)]
        assert "vgpud: ready\n" in self.processes[0].stderr

    def smi(self, tenant, *arguments, **options):
        socket = self.dir / f"{tenant}.sock"
        return run(VGPU, "smi", *arguments, VGPU_SOCKET=socket, **options).stdout

    def command(self, tenant):
        return [VGPU, "run", "--socket", self.dir / f"{tenant}.sock", "--"]

    def start(self, tenant, usage, name="job"):
        """Starts a CUDA program and has the host's NVML list its worker. Returns both pids."""
        folder = self.dir / "tenants" / tenant
        before = set(folder.glob("worker-*"))
        named = ["bash", "-c", 'exec -a "$0" "$@"', name, sys.executable, "-c", USE_CUDA]
        guest = subprocess.Popen([*self.command(tenant), *named], stdin=PIPE, stdout=PIPE)
        self.processes.append(guest)
        assert guest.stdout.readline() == b"0\n"
        (entry,) = set(folder.glob("worker-*")) - before
        worker = int(entry.name.rpartition("-")[2])
        with self.listed.open("a") as listed:
            print(worker, usage, file=listed)
        return guest.pid, worker


@pytest.fixture
def host(request):
    # pytest's own directories are too long for sockets.
    with tempfile.TemporaryDirectory(prefix="vgpu-test-", dir="/tmp") as directory:
        made = Host(Path(directory), getattr(request, "param", {}))
        yield made
        for process in reversed(made.processes):
            process.terminate()
            process.wait(TIMEOUT)


def test_a_tenant_sees_only_its_own_processes_and_memory(host):
    host.listed.write_text("".join(f"{5_000_000 + i} 10\n" for i in range(200)))
    first, _ = host.start("a", "100")
    second, _ = host.start("a", "200 mps")
    other, _ = host.start("b", "4000")

    processes = ["--query-compute-apps=pid,used_memory", BARE]
    assert sorted(host.smi("a", *processes).splitlines()) == sorted(
        [f"{first}, 100", f"{second}, 200"]
    )
    assert host.smi("b", *processes) == f"{other}, 4000\n"
    memory = ["--query-gpu=memory.total,memory.reserved,memory.used,memory.free", BARE, "-i", "0,1"]
    assert host.smi("a", *memory) == "8000, 500, 300, 7200\n8000, 500, 0, 7500\n"
    assert host.smi("b").splitlines()[-1].split() == ["0", str(other), "4000", "MiB", "job"]


def test_each_version_of_the_lists_and_of_the_memory(host):
    first, _ = host.start("a", "100")
    second, _ = host.start("a", "200 mps")
    check = f"""
        def listed(function, words):
            count, infos = c_uint(0), (c_uint64 * (2 * words + 1))()
            if function(gpu(0), byref(count), None) == 7:
                assert function(gpu(0), byref(count), infos) == 0
            assert infos[-1] == 0
            return {{c_uint(infos[i * words]).value: infos[i * words + 1] >> 20
                    for i in range(count.value)}}
        nvml.nvmlInit_v2()
        for end, words in ("", 2), ("_v2", 3), ("_v3", 3):
            of = lambda kind: listed(nvml[f"nvmlDeviceGet{{kind}}RunningProcesses{{end}}"], words)
            assert of("Compute") == {{{first}: 100, {second}: 200}}
            assert of("MPSCompute") == {{{second}: 200}}
            assert of("Graphics") == {{}}
        memory = (c_uint64 * 3)()
        assert nvml.nvmlDeviceGetMemoryInfo(gpu(0), memory) == 0
        assert [size >> 20 for size in memory] == [8000, 7700, 300]
    """
    run(*host.command("a"), *script(check))


def test_the_pid_of_a_crashed_worker_is_no_longer_the_tenants(host):
    _, worker = host.start("a", "100")
    os.kill(worker, signal.SIGKILL)
    while Path(f"/proc/{worker}").exists():
        time.sleep(0.01)
    assert host.smi("a", "--query-compute-apps=pid", BARE) == ""


def test_a_process_name_stays_text(host):
    host.start("a", "100", name='a,"b\x1b[2J\n')
    (line,) = host.smi("a", "--query-compute-apps=process_name,used_memory", BARE).splitlines()
    ((name, memory),) = csv.reader([line], skipinitialspace=True)
    assert (name[:4], name.isprintable(), memory) == ('a,"b', True, "100")


@pytest.mark.parametrize("host", [{"CUDA_VISIBLE_DEVICES": "2,GPU-aa,7,1"}], indirect=True)
def test_only_shared_gpus_show(host):
    assert host.smi("a", "--query-gpu=index,name,count", BARE) == "0, Fake C, 2\n1, Fake A, 2\n"
    for hidden in "2", "GPU-bbbb-1", "00000000:0B:00.0":
        host.smi("a", "-i", hidden, status=6)


def test_a_private_daemon_leaves_visible_devices_to_the_program():
    assert smi("-L", CUDA_VISIBLE_DEVICES="1").stdout.splitlines() == [
        "GPU 0: Fake A (UUID: GPU-aaaa-0)",
        "GPU 1: Fake B (UUID: GPU-bbbb-1)",
        "GPU 2: Fake C (UUID: GPU-cccc-2)",
    ]


def test_csv_has_nvidia_smis_form():
    query = "--query-gpu=gpu_name, pci.bus_id,power.draw,utilization.gpu,clocks.sm"
    assert smi(query, "--format=csv", "--id=GPU-bbbb-1").stdout.splitlines() == [
        "name, pci.bus_id, power.draw [W], utilization.gpu [%], clocks.current.sm [MHz]",
        "Fake B, 00000000:0B:00.0, 71.25 W, 30 %, [N/A]",
    ]


def test_the_table_names_the_versions():
    table = smi().stdout
    assert "Driver Version: 580.1   CUDA Version: 13.2" in table
    assert table.endswith("No running processes found\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--query-gpu=nome"], "'nome' is not a field"),
        (["--query-gpu="], "at least one field"),
        (["--query-gpu=name", "--format=xml"], "'xml' is not a format"),
        (["--power-limit=100"], "--power-limit"),
        (["-L", "--query-gpu=name"], "choose one"),
        (["topo"], "'topo' is not an option"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    result = smi(*arguments, status=2)
    assert (result.stdout, cause in result.stderr) == ("", True)


def test_a_host_without_nvml_says_so(tmp_path):
    result = smi(status=9, VGPU_NVML_LIBRARY=tmp_path / "missing")
    assert "the host has no NVML" in result.stderr


def test_initializations_are_counted_and_arguments_checked():
    run_script("""
        assert name(None) == nvml.nvmlShutdown() == 1
        assert nvml.nvmlInit_v2() == nvml.nvmlInitWithFlags(0) == nvml.nvmlShutdown() == 0
        device = gpu(0)
        assert name(device) == b"Fake A"
        assert name(c_void_p(12345)) == 2
        assert nvml.nvmlDeviceGetName(device, create_string_buffer(3), 3) == 7
        assert nvml.nvmlDeviceGetMemoryInfo_v2(device, (c_uint64 * 5)()) == 25
        assert nvml.nvmlShutdown() == 0
        assert name(device) == 1
    """)


def test_each_field_that_is_asked_for_gets_its_value():
    run_script("""
        nvml.nvmlInit_v2()
        fields = (c_uint64 * 5 * 3)((90,), (91,), (92,))
        assert nvml.nvmlDeviceGetFieldValues(gpu(0), 2, fields) == 0
        assert [field[4] for field in fields] == [1090, 1091, 0]
    """)


def test_a_setting_never_reaches_the_host():
    result = run_script("""
        nvml.nvmlInit_v2()
        assert [nvml.nvmlDeviceSetPowerManagementLimit(gpu(0), 1) for _ in "ab"] == [3, 3]
        assert name(gpu(0)) == b"Fake A"
    """)
    assert result.stderr.count("nvmlDeviceSetPowerManagementLimit is not supported") == 1


@pytest.mark.parametrize("command", ["run", "vm"])
def test_forked_children_use_the_parents_handles_and_can_start_cuda(command):
    if command == "vm" and not (PREFIX / "libexec/vgpu/qemu-system-x86_64").exists():
        pytest.skip("built without -Dvm=enabled")
    program = script("""
        nvml.nvmlInit_v2()
        last = gpu(2)
        def descend(generations):
            if os.fork():
                assert os.wait()[1] == 0 and name(last) == b"Fake C"
                return
            names = []
            thread = threading.Thread(target=lambda: names.append(name(last)))
            thread.start()
            thread.join()
            assert names == [name(last)] == [b"Fake C"]
            if generations:
                descend(generations - 1)
            os._exit(CDLL("libcuda.so.1").cuInit(0))
        descend(1)
    """)
    run(VGPU, command, "--mode=isolated", "--", *program)
