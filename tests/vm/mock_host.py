# SPDX-License-Identifier: MIT
"""The host's side of protocol/local.h, one step at a time, so that a test can also get it wrong."""

import fcntl
import mmap
import os
import select
import socket
import struct
from collections import namedtuple

from support import PATIENCE

MAGIC = 0x55504756
OPEN, READY, CREATE_BLOB, DESTROY_BLOB = 1, 2, 3, 4
ALL_SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL

LAYOUT = struct.Struct("=IHHIIQQQ216s")
Message = namedtuple(
    "Message",
    "magic version type status kind tag address size text",
    defaults=[MAGIC, 1, 0, 0, 0, 0, 0, 0, b""],
)


def send(peer, message, fds=()):
    socket.send_fds(peer, [LAYOUT.pack(*message)], fds)


def receive(peer, expected_type):
    peer.settimeout(PATIENCE)
    message = Message(*LAYOUT.unpack(peer.recv(LAYOUT.size)))
    assert (message.magic, message.version, message.type) == (MAGIC, 1, expected_type)
    return message


def memfd(size, seals=ALL_SEALS):
    fd = os.memfd_create("blob", os.MFD_ALLOW_SEALING)
    os.ftruncate(fd, size)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
    return fd


class MockWorker:
    def __init__(self, peer):
        self.socket = peer
        self.kick = os.eventfd(0)
        self.call = os.eventfd(0)
        self.next_address = 0x6000_0000_0000

    def ready(self, **fields):
        send(self.socket, Message(type=READY, **fields), [self.kick, self.call])

    def create_blob(self, address=None):
        """Serves one CREATE_BLOB, and returns the address and the memory."""
        request = receive(self.socket, CREATE_BLOB)
        address = address or self.next_address
        self.next_address += request.size
        fd = memfd(request.size)
        send(self.socket, request._replace(address=address), [fd])
        memory = mmap.mmap(fd, request.size)
        os.close(fd)
        return address, memory

    def destroyed(self):
        return receive(self.socket, DESTROY_BLOB).address

    def kicks(self):
        """How often the doorbell has rung since the last time."""
        return os.eventfd_read(self.kick) if select.select([self.kick], [], [], 0)[0] else 0

    def await_kick(self):
        assert select.select([self.kick], [], [], PATIENCE)[0], "no doorbell"
        os.eventfd_read(self.kick)

    def wake(self):
        os.eventfd_write(self.call, 1)

    def await_hangup(self):
        self.socket.settimeout(PATIENCE)
        while self.socket.recv(LAYOUT.size):
            pass
        self.die()

    def die(self):
        self.socket.close()
        os.close(self.kick)
        os.close(self.call)


class MockDaemon:
    def __init__(self, path):
        self.path = path
        self.client = None
        self.start()

    def start(self):
        self.listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        self.listener.settimeout(PATIENCE)

    def stop(self):
        self.path.unlink(missing_ok=True)
        self.listener.close()
        if self.client:
            self.client.close()
        self.client = None

    def next_open(self):
        self.client = self.client or self.listener.accept()[0]
        return receive(self.client, OPEN)

    def grant(self, request):
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            send(self.client, request, [theirs.fileno()])
        return MockWorker(ours)

    def refuse(self, text):
        request = self.next_open()
        send(self.client, request._replace(status=3, text=text))

    def serve(self):
        worker = self.grant(self.next_open())
        worker.ready()
        return worker
