# SPDX-License-Identifier: MIT
"""vgpud's workers: handing them out, keeping one warm, and outliving the daemon."""

import os
import signal
import socket
import stat
import time
from pathlib import Path

import pytest
from local_protocol import (
    CUDA,
    ERROR_NO_DEVICE,
    ERROR_VERSION,
    ERROR_WORKER,
    OPENCL,
    READY,
    Worker,
    receive,
)
from rig import is_running, process_status, read_command, run, succeed, wait_until

LONGER_THAN_THE_WARM_DELAY = 1.5


def test_each_request_gets_its_own_worker_and_its_tag_back(rig):
    client = rig.start().connect()
    requests = {7: CUDA, 8: OPENCL, 2**64 - 1: CUDA}
    for tag, api in requests.items():
        client.send(tag=tag, kind=api)

    workers = {}
    for _ in requests:
        reply, fds = receive(client.socket)
        workers[reply.tag] = Worker(*fds)

    assert len({worker.pid for worker in workers.values()}) == 3
    for tag, api in requests.items():
        assert workers[tag].pid in rig.workers("cuda" if api == CUDA else "opencl")
        assert workers[tag].answers()


def test_a_worker_and_its_record_go_when_its_socket_closes(rig):
    daemon = rig.start()
    worker = daemon.connect().open()
    assert worker.pid in daemon.records()
    worker.socket.close()
    wait_until(lambda: worker.pid not in daemon.records())
    assert process_status(worker.pid) == {}


def test_a_worker_gets_its_tenants_private_directory_and_library(rig):
    daemon = rig.start("--tenant=a", "--opencl-library=/cl.so", VGPU_CUDA_LIBRARY="/cu.so")
    directory = rig.runtime_dir / "tenants/a"
    for api, name, library in [(CUDA, "cuda", "/cu.so"), (OPENCL, "opencl", "/cl.so")]:
        worker = daemon.connect("a").open(api)
        arguments = read_command(worker.pid).decode().split("\0")[1:-1]
        assert arguments == ["--api", name, "--tenant-dir", str(directory), "--library", library]
        assert sorted(os.listdir(f"/proc/{worker.pid}/fd")) == ["0", "1", "2", "3"]
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700


def test_workers_get_the_hosts_settings_and_not_the_guests(rig):
    host = {"LD_LIBRARY_PATH": "/driver", "OCL_ICD_VENDORS": "/icd", "OCL_ICD_FILENAMES": "a.so"}
    unwanted = {"SECRET_TOKEN": "x", "CUDA_MPS_PIPE_DIRECTORY": "/theirs"}
    listing = rig.run("run", "--socket=x", "/usr/bin/env", "-0", **host, **unwanted).stdout
    guest = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
    assert "LD_AUDIT" in guest
    guest["LD_LIBRARY_PATH"] += ":/another/lib/vgpu/guest/"

    assert rig.start(**guest).connect().open().environ() == rig.env | host


def test_cuda_is_kept_warm_and_refilled_after_a_pause(rig):
    daemon = rig.start()
    [warm] = wait_until(rig.workers)
    before = time.monotonic()
    assert daemon.connect().open().pid == warm

    wait_until(lambda: len(rig.workers()) == 2)
    assert time.monotonic() - before >= 1
    assert daemon.connect().open().pid == rig.workers()[1]
    assert rig.workers("opencl") == []


def test_opencl_is_kept_warm_after_its_first_use(rig):
    client = rig.start().connect()
    client.open(OPENCL)
    wait_until(lambda: len(rig.workers("opencl")) == 2)
    assert client.open(OPENCL).pid == rig.workers("opencl")[1]


def test_a_warm_worker_that_died_is_replaced(rig):
    daemon = rig.start()
    daemon.connect().open()
    wait_until(lambda: len(rig.workers()) == 2)
    time.sleep(0.3)
    os.kill(rig.workers()[1], signal.SIGKILL)
    wait_until(lambda: len(rig.workers()) == 3)
    assert daemon.connect().open().pid == rig.workers()[2]


def test_workers_that_keep_dying_are_not_started_for_ever(rig):
    rig.set_worker("short-lived")
    rig.start()
    time.sleep(2 + LONGER_THAN_THE_WARM_DELAY)
    assert 1 <= len(rig.workers()) <= 3


def test_a_host_without_cuda_tries_once_and_then_on_request(rig):
    rig.set_worker("no-device")
    daemon = rig.start()
    wait_until(lambda: "no CUDA worker: the fake worker says no" in daemon.log())
    time.sleep(LONGER_THAN_THE_WARM_DELAY)
    assert len(rig.workers()) == 1
    assert daemon.connect().refusal().status == ERROR_NO_DEVICE
    assert daemon.log().count("no CUDA worker") == 1

    rig.set_worker("")
    assert daemon.connect().open().answers()


@pytest.mark.parametrize(
    ("behaviour", "status", "text"),
    [
        ("no-device", ERROR_NO_DEVICE, "the fake worker says no"),
        ("crash", ERROR_WORKER, "was killed (Killed) while starting"),
        ("newer", ERROR_VERSION, "worker speaks version 2 and vgpud version 1"),
        ("garbage", ERROR_WORKER, "reinstall vgpu"),
        ("blames-mps", ERROR_WORKER, "the fake worker says no"),
    ],
)
def test_a_worker_that_cannot_start_fails_its_request(rig, behaviour, status, text):
    rig.set_worker(behaviour)
    reply = rig.start().connect().refusal(tag=5)
    assert (reply.status, reply.tag) == (status, 5)
    assert text in reply.text


def test_a_missing_worker_program_is_named(rig):
    rig.worker.unlink()
    reply = rig.start().connect().refusal()
    assert reply.status == ERROR_WORKER
    assert "vgpu-worker" in reply.text


def test_the_real_workers_greeting_reaches_the_client_with_its_doorbells(rig):
    rig.use_real_worker()
    client = rig.start().connect()
    client.send(kind=OPENCL)
    reply, fds = receive(client.socket)
    assert len(fds) == 1, reply.text

    with socket.socket(fileno=fds[0]) as worker:
        ready, doorbells = receive(worker)
    assert (ready.type, len(doorbells)) == (READY, 2)


def test_a_dead_worker_fails_only_its_own_client(rig):
    daemon = rig.start("--tenant=a", "--tenant=b")
    victim, bystander = daemon.connect("a").open(), daemon.connect("b").open()
    os.kill(victim.pid, signal.SIGKILL)
    assert victim.socket.recv(1) == b""
    assert bystander.answers()
    wait_until(lambda: f"a: worker {victim.pid} was killed" in daemon.log())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_workers_outlive_the_daemon_and_the_next_adopts_them(rig, number):
    first = rig.start()
    worker = first.connect().open(OPENCL)
    [warm] = wait_until(lambda: rig.workers("cuda"))

    assert first.stop(number) == (-number if number == signal.SIGKILL else 0)
    assert (rig.runtime_dir / "default.sock").exists() == (number == signal.SIGKILL)
    wait_until(lambda: not is_running(warm))
    assert worker.answers()

    second = rig.start()
    assert f"default: adopted worker {worker.pid}" in second.log()
    assert second.connect().open().answers()
    worker.socket.close()
    wait_until(lambda: not second.records() & {worker.pid, warm})


def test_records_that_do_not_fit_their_process_are_not_adopted(rig):
    first = rig.start()
    worker = first.connect().open()
    first.stop()
    records = rig.runtime_dir / "processes"
    text = (records / str(worker.pid)).read_text()
    (records / str(os.getpid())).write_text(text)
    (records / str(os.getppid())).write_bytes(b"\xff[")
    (records / str(worker.pid)).write_text(text.replace("version=1", "version=2"))

    second = rig.start()
    assert "adopted" not in second.log()
    assert "from a newer vgpud" in second.log()
    assert second.records() & {os.getpid(), os.getppid(), worker.pid} == {worker.pid}


def test_one_daemon_for_a_directory(rig):
    first = rig.start()
    second = run(rig.vgpud, env=rig.env)
    assert second.returncode == 1
    assert f"another vgpud is using {rig.runtime_dir}" in second.stderr
    assert first.connect().open().answers()


def test_a_file_in_a_sockets_place_is_kept(rig):
    rig.runtime_dir.mkdir()
    (rig.runtime_dir / "b.sock").write_text("precious")
    result = run(rig.vgpud, "--tenant=a", "--tenant=b", env=rig.env)
    assert result.returncode == 1
    assert "b.sock: it is not a socket" in result.stderr
    assert (rig.runtime_dir / "b.sock").read_text() == "precious"
    assert not (rig.runtime_dir / "a.sock").exists()
    assert rig.nothing_runs()


@pytest.mark.parametrize(
    ("name", "text"), [("x" * 100, "choose a shorter --runtime-dir"), ("file/x", "Not a directory")]
)
def test_an_unusable_runtime_directory_is_explained(rig, name, text):
    (rig.dir / "file").touch()
    result = run(rig.vgpud, "--runtime-dir", rig.dir / name, env=rig.env)
    assert result.returncode == 1
    assert text in result.stderr


def test_an_idle_daemon_never_wakes(rig):
    daemon = rig.start()
    worker = daemon.connect().open()
    wait_until(lambda: len(rig.workers()) == 2)
    time.sleep(0.5)

    def wakeups():
        threads = Path(f"/proc/{daemon.process.pid}/task").iterdir()
        return [process_status(thread.name)["voluntary_ctxt_switches"] for thread in threads]

    before = wakeups()
    time.sleep(LONGER_THAN_THE_WARM_DELAY)
    assert wakeups() == before
    assert worker.answers()


def test_help_and_version(rig):
    assert "--runtime-dir" in succeed(rig.vgpud, "--help")
    assert succeed(rig.vgpud, "--version").startswith("vgpud 0.")
    mistake = run(rig.vgpud, "--nonsense", env=rig.env)
    assert mistake.returncode == 2
    assert "vgpud --help" in mistake.stderr
