# SPDX-License-Identifier: MIT
"""Clients that are broken, slow or greedy harm nobody else."""

import os
import random
import resource
import socket
import time

import pytest
from local_protocol import ERROR_INVALID, ERROR_LIMIT, ERROR_VERSION, OPENCL, Message, receive
from rig import wait_until

MAX_CLIENTS, MAX_REQUESTS, MAX_WORKERS = 512, 128, 256


@pytest.fixture
def daemon(rig):
    """Whatever the test does to tenant `default`, tenant `other` is still served afterwards."""
    started = rig.start("--tenant=default", "--tenant=other")
    yield started
    rig.set_worker("")
    assert started.connect("other").open().answers()


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


@pytest.mark.parametrize(
    ("fields", "status", "text"),
    [
        ({"version": 2}, ERROR_VERSION, "version 2 of the local protocol and vgpud version 1"),
        ({"version": 0}, ERROR_VERSION, "upgrade the client"),
        ({"type": 3}, ERROR_INVALID, "no message of type 3"),
        ({"kind": 9}, ERROR_INVALID, "no API 9"),
    ],
)
def test_a_bad_request_is_explained_and_the_connection_goes_on(daemon, fields, status, text):
    client = daemon.connect()
    reply = client.refusal(tag=99, **fields)
    assert (reply.status, reply.tag, reply.type) == (status, 99, fields.get("type", 1))
    assert text in reply.text
    assert client.open().answers()


def test_garbage_ends_the_connection(daemon):
    generator = random.Random(1)
    for _ in range(50):
        client = daemon.connect()
        client.socket.sendall(generator.randbytes(256))
        assert receive(client.socket)[0].status == ERROR_INVALID
        assert client.socket.recv(1) == b""


def test_a_request_may_arrive_in_pieces(daemon):
    slow = daemon.connect()
    request = Message().pack()
    slow.socket.sendall(request[:5])
    assert daemon.connect().open().answers()
    slow.socket.sendall(request[5:])
    assert slow.take_worker().answers()


def test_a_client_that_never_reads_is_dropped(daemon):
    client = daemon.connect()
    with pytest.raises(ConnectionError):
        client.socket.sendall(Message(kind=9).pack() * 100_000)


def test_descriptors_that_clients_send_are_not_kept(daemon):
    client = daemon.connect()
    ours, theirs = socket.socketpair()
    socket.send_fds(client.socket, [Message(kind=9).pack()], [theirs.fileno()])
    theirs.close()
    receive(client.socket)
    ours.settimeout(5)
    assert ours.recv(1) == b""


def test_the_worker_of_a_client_that_left_goes(rig, daemon):
    rig.set_worker("stall")
    client = daemon.connect()
    client.send(kind=OPENCL)
    [pid] = wait_until(lambda: rig.workers("opencl"))
    client.socket.close()
    rig.set_worker("")
    wait_until(lambda: pid in rig.pids("drained", "opencl"))


def test_the_limit_on_connections(daemon):
    clients = [daemon.connect() for _ in range(MAX_CLIENTS)]
    refusal, _ = receive(daemon.connect().socket)
    assert refusal.status == ERROR_LIMIT
    assert "512 connections" in refusal.text
    assert daemon.connect("other").open().answers()
    assert clients[-1].open().answers()

    before = descriptors(daemon)
    for client in clients:
        client.socket.close()
    wait_until(lambda: descriptors(daemon) < before - 500)
    assert daemon.connect().open().answers()


def test_the_limits_on_requests_and_workers(rig, daemon):
    rig.set_worker("stall")
    client = daemon.connect()
    for _ in range(MAX_REQUESTS):
        client.send(kind=OPENCL)
    refusal = client.refusal(kind=OPENCL, tag=1)
    assert (refusal.status, refusal.tag) == (ERROR_LIMIT, 1)

    rig.set_worker("")
    workers = [client.take_worker() for _ in range(MAX_REQUESTS)]
    workers += [client.open() for _ in range(MAX_WORKERS - MAX_REQUESTS - 1)]
    # The last place goes to a warm worker or to this request.
    client.send(kind=OPENCL)
    last = receive(client.socket)
    refusal = client.refusal(kind=OPENCL)
    assert refusal.status == ERROR_LIMIT
    assert "limit of 256 GPU processes" in refusal.text
    assert all(worker.answers() for worker in workers)
    for fd in last[1]:
        os.close(fd)


def test_running_out_of_descriptors_pauses_and_recovers(daemon):
    pid = daemon.process.pid
    limit = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (descriptors(daemon), limit[1]))
    clients = [daemon.connect() for _ in range(10)]
    wait_until(lambda: "Too many open files" in daemon.log())
    time.sleep(0.3)
    assert daemon.log().count("Too many open files") <= 5

    resource.prlimit(pid, resource.RLIMIT_NOFILE, limit)
    assert clients[-1].open().answers()
