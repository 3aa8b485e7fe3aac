# SPDX-License-Identifier: MIT
"""Concurrent tenants, against a fake MPS control program."""

import os
import signal

import pytest
from local_protocol import OPENCL, read_environ
from rig import is_running, wait_until

CONCURRENT = "--tenant=default:concurrent"
FALLBACK = "default: new CUDA workers run isolated, without MPS: "


def test_only_concurrent_tenants_cuda_workers_are_clients(rig):
    rig.install_mps("slow")
    daemon = rig.start(CONCURRENT, "--tenant=b:concurrent", "--tenant=alone")
    workers = [daemon.connect(tenant).open() for tenant in ["default", "b"]]

    assert (rig.runtime_dir / "mps/control").is_socket()
    for worker in workers:
        assert worker.environ()["CUDA_MPS_PIPE_DIRECTORY"] == str(rig.runtime_dir / "mps")
    assert not daemon.connect().open(OPENCL).under_mps()
    assert not daemon.connect("alone").open().under_mps()
    assert len(rig.mps("start")) == 1


def test_the_choice_of_devices_is_applied_once(rig):
    rig.install_mps()
    daemon = rig.start(CONCURRENT, "--tenant=alone", CUDA_VISIBLE_DEVICES="1")
    client, alone = daemon.connect().open(), daemon.connect("alone").open()
    assert read_environ(*rig.mps("start"))["CUDA_VISIBLE_DEVICES"] == "1"
    assert alone.environ()["CUDA_VISIBLE_DEVICES"] == "1"
    assert "CUDA_VISIBLE_DEVICES" not in client.environ()


def test_isolated_tenants_start_no_mps(rig):
    rig.install_mps()
    daemon = rig.start()
    daemon.connect().open()
    assert daemon.stop() == 0
    assert rig.mps("start") == []


@pytest.mark.parametrize("under_vgpu_env", [False, True])
def test_it_is_found_beside_nvidia_smi(rig, under_vgpu_env):
    if under_vgpu_env:
        ours = rig.prefix / "libexec/vgpu/guest-bin"
        ours.mkdir()
        (ours / "nvidia-smi").touch(0o755)
        rig.env["PATH"] = f"{ours}:{rig.tools}"
    driver = rig.dir / "driver"
    driver.mkdir()
    rig.install_mps(directory=driver)
    (driver / "nvidia-smi").touch(0o755)
    (rig.tools / "nvidia-smi").symlink_to(driver / "nvidia-smi")
    assert rig.start(CONCURRENT).connect().open().under_mps()


def test_shutdown_drains_workers_and_then_quits_it(rig):
    rig.install_mps()
    daemon = rig.start(CONCURRENT)
    worker = daemon.connect().open()
    wait_until(lambda: len(rig.workers()) == 2)
    worker.socket.close()

    assert daemon.stop() == 0
    assert sorted(rig.pids("drained", "cuda")) == sorted(rig.workers())
    assert rig.mps("quit") == rig.mps("start")
    assert rig.nothing_runs()
    assert daemon.records() == set()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_it_outlives_the_daemon_while_in_use_and_is_adopted(rig, number):
    rig.install_mps()
    first = rig.start(CONCURRENT)
    worker = first.connect().open()
    first.stop(number)
    [control] = rig.mps("start")
    assert is_running(control)
    assert worker.answers()

    second = rig.start(CONCURRENT)
    assert second.connect().open().under_mps()
    worker.socket.close()
    assert second.stop() == 0
    assert rig.mps("start") == rig.mps("quit") == [control]
    assert rig.nothing_runs()


@pytest.mark.parametrize(
    ("mps", "worker", "reason"),
    [
        (None, "", "nvidia-cuda-mps-control is neither on PATH nor beside nvidia-smi"),
        ("fail", "", "its control daemon exited with status 1"),
        ("mute", "", "its control daemon does not answer"),
        ("", "mps-refuses", "the fake worker says no"),
    ],
)
def test_without_it_workers_run_isolated_and_the_log_says_why(rig, mps, worker, reason):
    if mps is not None:
        rig.install_mps(mps)
    rig.set_worker(worker)
    daemon = rig.start(CONCURRENT)

    for _ in range(3):
        assert not daemon.connect().open().under_mps()
    assert daemon.log().count(FALLBACK + reason) == 1
    assert len(rig.mps("start")) <= 1
    assert daemon.stop() == 0
    wait_until(rig.nothing_runs)


def test_a_path_too_long_for_its_sockets(rig):
    rig.install_mps()
    rig.runtime_dir = rig.dir / ("x" * (90 - len(str(rig.dir))))
    daemon = rig.start(CONCURRENT, "--runtime-dir", rig.runtime_dir)
    assert not daemon.connect().open().under_mps()
    assert "choose a shorter --runtime-dir" in daemon.log()


def test_when_it_is_full_and_when_it_has_room_again(rig):
    rig.install_mps()
    daemon = rig.start(CONCURRENT)
    client = daemon.connect()
    workers = [client.open() for _ in range(49)]
    assert [worker.under_mps() for worker in workers] == [True] * 48 + [False]
    assert FALLBACK + "it is full, with 48 clients" in daemon.log()

    workers[0].socket.close()
    wait_until(lambda: workers[0].pid not in daemon.records())
    assert client.open().under_mps()
    assert "run under MPS again" in daemon.log()


def test_when_it_dies_its_warm_worker_is_not_handed_out(rig):
    rig.install_mps()
    daemon = rig.start(CONCURRENT)
    [warm] = wait_until(rig.workers)
    os.kill(rig.mps("start")[0], signal.SIGKILL)
    wait_until(lambda: warm in rig.pids("drained", "cuda"))
    assert not daemon.connect().open().under_mps()
    assert FALLBACK + "its control daemon was killed" in daemon.log()
