# SPDX-License-Identifier: MIT
"""A client of protocol/local.h. As a program: gets a worker, prints its pid, waits for stdin."""

import os
import socket
import struct
import sys
from typing import NamedTuple

FORMAT = struct.Struct("=IHHIIQQQ216s")
MAGIC = 0x55504756
OPEN, READY = 1, 2
CUDA, OPENCL = 1, 2
OK, ERROR_VERSION, ERROR_INVALID, ERROR_NO_DEVICE, _, ERROR_LIMIT, ERROR_WORKER = range(7)
TIMEOUT = 30


class Message(NamedTuple):
    magic: int = MAGIC
    version: int = 1
    type: int = OPEN
    status: int = OK
    kind: int = CUDA
    tag: int = 0
    address: int = 0
    size: int = 0
    text: str = ""

    def pack(self):
        return FORMAT.pack(*self[:-1], self.text.encode())


def receive(connection):
    """Returns the next message and its descriptors."""
    data, fds, _, _ = socket.recv_fds(connection, FORMAT.size, 2)
    *fields, text = FORMAT.unpack(data)
    return Message(*fields, text.split(b"\0")[0].decode()), fds


def read_environ(pid):
    with open(f"/proc/{pid}/environ") as file:
        return dict(entry.split("=", 1) for entry in file.read().split("\0") if entry)


class Worker:
    """A client's end of a fake worker's socket."""

    def __init__(self, fd):
        self.socket = socket.socket(fileno=fd)
        self.socket.settimeout(TIMEOUT)
        ready, _ = receive(self.socket)
        assert (ready.type, ready.status) == (READY, OK)
        self.pid = ready.address

    def answers(self):
        self.socket.send(Message(tag=42).pack())
        return receive(self.socket)[0].tag == 42

    def environ(self):
        return read_environ(self.pid)

    def under_mps(self):
        return "CUDA_MPS_PIPE_DIRECTORY" in self.environ()


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT)
        self.socket.connect(str(path))

    def send(self, **fields):
        self.socket.sendall(Message(**fields).pack())

    def refusal(self, **fields):
        self.send(**fields)
        reply, fds = receive(self.socket)
        assert reply.status != OK
        assert fds == []
        return reply

    def take_worker(self):
        reply, fds = receive(self.socket)
        assert reply.status == OK, reply.text
        return Worker(*fds)

    def open(self, api=CUDA):
        self.send(kind=api)
        return self.take_worker()


if __name__ == "__main__":
    worker = Client(os.environ["VGPU_SOCKET"]).open()
    print(worker.pid, flush=True)
    sys.stdin.read()
