# SPDX-License-Identifier: MIT
"""The device alone, between a driver and a host that both may break the rules. Nothing boots."""

import fcntl
import os
import socket
import struct
import subprocess
import tempfile

import mock_host
import pytest
import qtest
from mock_host import Message, memfd, receive, send
from qtest import CLOSE, CREATE_BLOB, DESTROY_BLOB, INVALID, LOST, OK, OPEN, REFUSED, WINDOW
from support import MEMORY, MIB, OPENCL, PAGE, PATIENCE, eventually

WINDOW_SIZE = 64 * MIB
MAX_CONNECTIONS = 256


@pytest.fixture
def vm(host):
    machine = qtest.Machine(host.path, WINDOW_SIZE)
    yield machine
    machine.stop()


def connect(vm, host, connection=1):
    vm.send(OPEN, connection)
    worker = host.serve()
    assert vm.response().status == OK
    return worker


def create_blob(vm, worker, offset, connection=1):
    vm.send(CREATE_BLOB, connection, kind=MEMORY, offset=offset, size=PAGE)
    address, memory = worker.create_blob()
    assert vm.response() == (OK, address, "")
    return address, memory


def assert_refused(vm, words):
    response = vm.response()
    assert response.status == REFUSED
    assert words in response.text


def assert_hole(vm, offset):
    assert vm.read(WINDOW + offset, 4) == bytes(4)
    vm.write(WINDOW + offset, b"hole")
    assert vm.read(WINDOW + offset, 4) == b"hole"


def open_files(vm):
    return len(os.listdir(f"/proc/{vm.process.pid}/fd"))


def test_pci_identity(vm):
    assert vm.pci(0) == 0x107F_1AF4
    assert vm.pci(0x20) & 0xF == 0b1100, "the window's BAR is 64-bit and prefetchable"
    assert vm.pci(0x20, 0xFFFF_FFFF) & ~0xF == 0, "and too large to go below 4 GiB"
    capabilities, offset = [], vm.pci(0x34)
    while offset:
        capabilities.append(vm.pci(offset) & 0xFF)
        offset = vm.pci(offset) >> 8 & 0xFF
    assert 0x11 in capabilities, "MSI-X"
    assert [vm.load("l", qtest.CONFIG + field) for field in (0, 4)] == [1, MAX_CONNECTIONS]
    status = vm.monitor("x-query-virtio-status", path="/machine/peripheral/vgpu/virtio-backend")
    assert status["return"]["name"] == "virtio-vgpu"


def test_blobs_are_shared_until_destroyed(vm, host):
    worker = connect(vm, host)
    address, memory = create_blob(vm, worker, 2 * PAGE)
    memory[:4] = b"down"
    vm.write(WINDOW + 2 * PAGE + 4, b"up")
    assert vm.read(WINDOW + 2 * PAGE, 6) == memory[:6] == b"downup"

    assert vm.request(DESTROY_BLOB, 1, offset=2 * PAGE).status == OK
    assert worker.destroyed() == address
    assert_hole(vm, 2 * PAGE)
    assert_hole(vm, WINDOW_SIZE - 4)
    assert memory[:6] == b"downup"


def test_doorbells_and_calls_reach_one_connection(vm, host):
    first, second = connect(vm, host, 1), connect(vm, host, 0xFFFF_FFFF)
    for connection in 0xFFFF_FFFF, 0xFFFF_FFFF, 99:
        vm.ring(connection)
    assert (first.kicks(), second.kicks()) == (0, 2)

    first.wake()
    assert vm.event() == (qtest.CALL, 1)
    second.die()
    assert vm.event() == (qtest.HANGUP, 0xFFFF_FFFF)
    vm.ring(0xFFFF_FFFF)


def test_daemon_may_answer_in_any_order(vm, host):
    vm.send(OPEN, 1)
    slow = host.next_open()
    vm.send(OPEN, 2, kind=OPENCL)
    quick = host.next_open()
    assert quick.kind == OPENCL
    worker = host.grant(quick)
    worker.ready()
    assert vm.response().status == OK
    vm.ring(2)
    assert worker.kicks() == 1

    vm.send(CLOSE, 1)
    assert [vm.response().status, vm.response().status] == [LOST, OK]
    host.grant(slow).await_hangup()


def test_invalid_requests(vm, host):
    worker = connect(vm, host)
    connect(vm, host, 2)
    _, memory = create_blob(vm, worker, PAGE)
    for request, fields in [
        ((0, 1), {}),
        ((5, 1), {}),
        ((OPEN, 1), {}),
        ((OPEN, 3), {"flags": 1}),
        ((CLOSE, 3), {}),
        ((CREATE_BLOB, 3), {"size": PAGE}),
        ((DESTROY_BLOB, 1), {"offset": 0}),
        ((DESTROY_BLOB, 1), {"offset": PAGE + 1}),
        ((DESTROY_BLOB, 1), {"offset": 2**64 - 1}),
        ((DESTROY_BLOB, 2), {"offset": PAGE}),
    ]:
        assert vm.request(*request, **fields).status == INVALID, (request, fields)
    for offset, size in [
        (0, 0),
        (0, 1),
        (1, PAGE),
        (0, 2 * PAGE),
        (PAGE, PAGE),
        (WINDOW_SIZE, PAGE),
        (WINDOW_SIZE - PAGE, 2 * PAGE),
        (2 * PAGE, 2**64 - PAGE),
        (2**64 - PAGE, 2 * PAGE),
    ]:
        vm.send(CREATE_BLOB, 1, offset=offset, size=size)
        assert_refused(vm, "not free")
    memory[:4] = b"kept"
    assert vm.read(WINDOW + PAGE, 4) == b"kept"


@pytest.mark.parametrize(("data", "room"), [(bytes(31), 232), (bytes(32), 231)])
def test_short_buffer_breaks_the_device_until_reset(vm, host, data, room):
    vm.control.add(data, room)
    eventually(lambda: vm.load("b", qtest.STATUS) & qtest.NEEDS_RESET)
    vm.start_driver()
    connect(vm, host)


def test_response_aimed_at_the_reset_register(vm, host):
    worker = connect(vm, host)
    vm.control.add(struct.pack("<II24x", OPEN, 2), qtest.RESPONSE.size, reply_at=qtest.STATUS)
    host.serve()
    eventually(vm.control.pending)
    vm.ring(1)
    assert worker.kicks() == 1


def test_queue_reset_under_a_held_request(vm, host):
    vm.send(OPEN, 1)
    worker = host.grant(host.next_open())
    for queue in 0, 1:
        vm.store("w", qtest.REGISTERS + 0x16, queue)
        vm.store("w", qtest.REGISTERS + 0x3A, 1)
    worker.ready()
    eventually(lambda: vm.ring(1) or worker.kicks())
    worker.socket.shutdown(socket.SHUT_WR)
    worker.await_hangup()
    vm.start_driver()
    connect(vm, host)


def unsealed_file():
    with tempfile.TemporaryFile() as file:
        file.truncate(PAGE)
        return os.dup(file.fileno())


@pytest.mark.parametrize(
    "make_file",
    [
        lambda: memfd(PAGE, fcntl.F_SEAL_GROW),
        lambda: memfd(PAGE - 1),
        lambda: memfd(2 * PAGE),
        lambda: memfd(PAGE, mock_host.ALL_SEALS | fcntl.F_SEAL_WRITE),
        unsealed_file,
        None,
    ],
    ids=["shrinkable", "short", "long", "read-only", "file", "none"],
)
def test_unsafe_blob_ends_the_connection(vm, host, make_file):
    worker = connect(vm, host)
    vm.send(CREATE_BLOB, 1, size=PAGE)
    request = receive(worker.socket, mock_host.CREATE_BLOB)
    send(worker.socket, request, [make_file()] if make_file else [])
    assert_refused(vm, "buffer")
    assert vm.event() == (qtest.HANGUP, 1)
    assert_hole(vm, 0)


@pytest.mark.parametrize(
    ("misbehave", "words"),
    [
        (lambda worker: worker.ready(status=3, text=b"no GPU; buy one"), "no GPU; buy one"),
        (lambda worker: worker.ready(status=3, text=b"x" * 216), "x" * 215),
        (lambda worker: worker.ready(version=2), "version 2 and QEMU's device version 1"),
        (lambda worker: worker.ready(magic=1), "broke the protocol"),
        (lambda worker: worker.socket.send(b"short"), "broke the protocol"),
        (lambda worker: worker.socket.send(bytes(999)), "broke the protocol"),
        (lambda worker: send(worker.socket, Message(type=3)), "broke the protocol"),
        (lambda worker: send(worker.socket, Message(type=2), [0, 0, 0]), "eventfds"),
        (lambda worker: worker.die(), "died as it started"),
    ],
)
def test_worker_that_fails_to_start(vm, host, misbehave, words):
    connect(vm, host, 2)
    vm.request(CLOSE, 2)
    before = open_files(vm)
    vm.send(OPEN, 1)
    misbehave(host.grant(host.next_open()))
    assert_refused(vm, words)
    assert vm.request(CREATE_BLOB, 1, size=PAGE).status == LOST
    assert vm.request(CLOSE, 1).status == OK
    assert open_files(vm) == before


def test_refusals_carry_the_hosts_words(vm, host):
    vm.send(OPEN, 2)
    host.refuse(b"over quota")
    assert_refused(vm, "over quota")

    vm.send(OPEN, 3)
    request = host.next_open()
    send(host.client, request._replace(version=7))
    assert_refused(vm, "version 7")

    worker = connect(vm, host)
    vm.send(CREATE_BLOB, 1, size=PAGE)
    request = receive(worker.socket, mock_host.CREATE_BLOB)
    send(worker.socket, request._replace(status=4, text=b"out of memory"))
    assert_refused(vm, "out of memory")
    create_blob(vm, worker, 0)

    vm.send(OPEN, 4)
    host.next_open()
    host.client.sendall(b"HTTP/1.1 400 Bad Request".ljust(300))
    assert_refused(vm, "not vgpud")


def test_dead_worker_leaves_its_blobs(vm, host):
    worker = connect(vm, host)
    create_blob(vm, worker, 0)[1][:4] = b"last"
    vm.send(CREATE_BLOB, 1, offset=PAGE, size=PAGE)
    receive(worker.socket, mock_host.CREATE_BLOB)
    worker.die()
    assert vm.response().status == LOST
    assert vm.read(WINDOW, 4) == b"last"
    assert vm.request(DESTROY_BLOB, 1).status == OK
    assert_hole(vm, 0)


def test_stuck_worker_holds_up_only_itself(vm, host):
    stuck = connect(vm, host)
    count = 2000
    for index in range(count):
        create_blob(vm, stuck, index * PAGE)
    for index in range(count):
        vm.send(DESTROY_BLOB, 1, offset=index * PAGE)
        vm.monitor("query-status")
        if not vm.control.pending():
            break
        assert vm.response().status == OK
    else:
        pytest.fail("the worker's socket never filled")

    assert vm.request(CREATE_BLOB, 1, size=PAGE).status == INVALID, "one request at a time"
    create_blob(vm, connect(vm, host, 2), 0, connection=2)
    addresses = [stuck.destroyed() for _ in range(index + 1)]
    assert addresses == [addresses[0] + i * PAGE for i in range(index + 1)]
    assert vm.response().status == OK


def test_daemon_absent_then_restarting(host):
    host.stop()
    vm = qtest.Machine(host.path, WINDOW_SIZE)
    try:
        vm.send(OPEN, 9)
        assert_refused(vm, "no vgpud")
        host.start()
        worker = connect(vm, host)

        vm.send(OPEN, 8)
        host.next_open()
        host.client.sendall(b"VGPU, cut short")
        host.stop()
        assert_refused(vm, "went away")
        create_blob(vm, worker, 0)

        host.start()
        connect(vm, host, 2)
        vm.ring(1)
        assert worker.kicks() == 1
    finally:
        vm.stop()


def test_limits_with_a_daemon_that_does_not_read(vm, host):
    for connection in range(MAX_CONNECTIONS):
        vm.send(OPEN, connection)
    vm.send(OPEN, MAX_CONNECTIONS)
    assert_refused(vm, "no connection left")

    vm.start_driver()
    for _ in range(5000):
        vm.send(OPEN, 1)
        vm.send(CLOSE, 1)
        first, _ = vm.response(), vm.response()
        if first.status != LOST:
            break
    assert "not reading" in first.text


@pytest.mark.parametrize("whole_machine", [False, True])
def test_reset_frees_everything(vm, host, whole_machine):
    connect(vm, host)
    vm.request(CLOSE, 1)
    before = open_files(vm)
    worker = connect(vm, host)
    create_blob(vm, worker, 0)[1][:4] = b"gone"
    vm.write(WINDOW + 2 * PAGE, b"gone")
    vm.send(CREATE_BLOB, 1, offset=PAGE, size=PAGE)
    receive(worker.socket, mock_host.CREATE_BLOB)
    worker.wake()

    if whole_machine:
        vm.monitor("system_reset")
        eventually(lambda: vm.pci(0x04) & 0b110 == 0)
    vm.start_driver()
    worker.await_hangup()
    assert open_files(vm) == before
    assert_hole(vm, 0)
    assert_hole(vm, 2 * PAGE)
    create_blob(vm, connect(vm, host), PAGE)


def test_migration_is_refused(vm, sockets):
    reply = vm.monitor("migrate", uri=f"unix:{sockets}/migration")
    assert "virtio-vgpu cannot be migrated" in reply["error"]["desc"]


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ("", "'chardev' must name a UNIX socket"),
        (",chardev=null", "'chardev' must name a UNIX socket"),
        (",chardev=unix,window=0", "'window' must be a multiple of 1M from 4M to 256G"),
        (",chardev=unix,window=4097K", "'window' must be"),
        (",chardev=unix,window=257G", "'window' must be"),
    ],
)
def test_bad_properties(sockets, properties, words):
    command = qtest.command_line(
        *("-accel", "qtest", "-chardev", "null,id=null"),
        *("-chardev", f"socket,id=unix,reconnect=1,path={sockets}/absent"),
        *("-device", "virtio-vgpu-pci" + properties),
    )
    run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == 1
    assert words in run.stderr
