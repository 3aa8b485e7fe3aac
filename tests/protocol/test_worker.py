# SPDX-License-Identifier: MIT
"""The real worker, on PoCL, and a client that writes its ring by hand."""

import fcntl
import mmap
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from local_protocol import ERROR_INVALID, ERROR_VERSION, OK, READY, Message, receive
from rig import wait_until

PREFIX = Path(os.environ["VGPU_PREFIX"])
CREATE_BLOB, DESTROY_BLOB, ERROR_NO_MEMORY = 3, 4, 4
SESSION, RING, MEMORY = 1, 2, 3
RING_SIZE, COMMANDS, RING_BYTES, REPLIES, FAILURE = 626688, 102400, 512 << 10, 512, 128
FENCE, WAITS, SPILLED = 1, 1, 2
BAD_VALUE, UNSUPPORTED = -(2**31) + 2, -(2**31) + 4


class Worker:
    def __init__(self, directory):
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.socket.settimeout(60)
        command = [PREFIX / "libexec/vgpu/vgpu-worker", "--api=opencl", f"--tenant-dir={directory}"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0', "sh", *command],
            stdin=theirs,
            stderr=subprocess.PIPE,
            text=True,
        )
        theirs.close()
        ready, (self.kick, _) = receive(self.socket)
        assert (ready.type, ready.status) == (READY, OK)

    def ask(self, kind, size, **fields):
        self.socket.send(Message(type=CREATE_BLOB, kind=kind, size=size, **fields).pack())
        return receive(self.socket)

    def blob(self, kind, size):
        reply, (fd,) = self.ask(kind, size)
        return mmap.mmap(fd, size), reply.address

    def session(self, version=1):
        page, _ = self.blob(SESSION, 4096)
        struct.pack_into("<I", page, 12, version)
        return page


class Ring:
    def __init__(self, worker):
        self.worker, self.head = worker, 0
        self.memory, self.address = worker.blob(RING, RING_SIZE)

    def put(self, opcode, flags=0, turn=0, payload=b"", size=None, advance=None):
        length = 16 + len(payload)
        command = struct.pack("<4I", length if size is None else size, opcode, turn, flags)
        self.memory[COMMANDS + self.head : COMMANDS + self.head + length] = command + payload
        self.head += advance or length
        # One store: struct.pack_into() zeroes the word first, which a spinning worker would see.
        memoryview(self.memory).cast("I")[0] = self.head
        os.eventfd_write(self.worker.kick, 1)

    def replies(self):
        return struct.unpack_from("<I", self.memory, REPLIES)[0]

    def call(self, opcode, flags=WAITS, **fields):
        before = self.replies()
        self.put(opcode, flags, **fields)
        wait_until(lambda: self.replies() != before)
        return struct.unpack_from("<i", self.memory, REPLIES + 4)[0]


@pytest.fixture
def worker(tmp_path):
    started = Worker(tmp_path)
    yield started
    started.socket.close()
    assert started.process.wait(30) == 0


@pytest.mark.parametrize("version", [0, 2])
def test_a_guest_of_another_wire_version_gets_no_ring(worker, version):
    worker.session(version)
    reply, fds = worker.ask(RING, RING_SIZE)
    assert (reply.status, fds) == (ERROR_VERSION, [])
    assert f"guest speaks wire version {version}, but the host speaks 1 to 1" in reply.text


def test_a_client_of_another_local_version_is_told(worker):
    reply, _ = worker.ask(MEMORY, 4096, version=2, tag=5)
    assert (reply.status, reply.tag) == (ERROR_VERSION, 5)


@pytest.mark.parametrize(
    ("kind", "size", "status"),
    [
        (MEMORY, 0, ERROR_INVALID),
        (MEMORY, 4097, ERROR_INVALID),
        (MEMORY, 1 << 60, ERROR_NO_MEMORY),
        (SESSION, 4096, ERROR_INVALID),
        (RING, 4096, ERROR_INVALID),
        (9, 4096, ERROR_INVALID),
    ],
)
def test_a_bad_blob_is_refused_and_the_connection_goes_on(worker, kind, size, status):
    worker.session()
    assert worker.ask(kind, size)[0].status == status
    assert Ring(worker).call(FENCE) == 0


def test_blobs_are_sealed_and_their_addresses_are_reused(worker):
    reply, (fd,) = worker.ask(MEMORY, 8192)
    seals = fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_SEAL
    assert fcntl.fcntl(fd, fcntl.F_GET_SEALS) & seals == seals
    worker.socket.send(Message(type=DESTROY_BLOB, address=reply.address).pack())
    assert worker.ask(MEMORY, 8192)[0].address == reply.address


def test_a_command_waits_for_those_that_another_thread_posted_before_it(worker):
    worker.session()
    early, late, free = Ring(worker), Ring(worker), Ring(worker)
    late.put(FENCE, WAITS, turn=1)
    for _ in range(3):
        assert free.call(FENCE) == 0
    assert late.replies() == 0
    early.put(FENCE, turn=0)
    wait_until(lambda: late.replies() == 1)


def test_the_first_failure_of_a_posted_command_is_kept(worker):
    session = worker.session()
    ring = Ring(worker)
    ring.put(0x7777_0001, turn=0)
    ring.put(0x0002_FFFF, turn=1)
    assert ring.call(0x0002_FFFF, turn=2) == UNSUPPORTED
    assert struct.unpack_from("<iI", session, FAILURE) == (UNSUPPORTED, 0x7777_0001)


def test_a_spilled_command_must_lie_in_one_memory_blob(worker):
    worker.session()
    ring = Ring(worker)
    _, blob = worker.blob(MEMORY, 4096)

    def spill(start, size, reply_size):
        payload = struct.pack("<4Q", start, size, (start + size) % 2**64, reply_size)
        return ring.call(FENCE, WAITS | SPILLED, payload=payload)

    assert spill(blob, 2048, 2048) == 0
    assert spill(blob, 2048, 2056) == BAD_VALUE
    assert spill(blob, 2**64 - 8, 16) == BAD_VALUE
    assert spill(ring.address, 8, 8) == BAD_VALUE
    assert spill(4096, 8, 8) == BAD_VALUE


@pytest.mark.parametrize(
    "damage",
    [
        {"size": 0},
        {"size": 12},
        {"size": 24},
        {"size": 256 << 10, "advance": 256 << 10},
        {"advance": RING_BYTES + 8},
        {"flags": SPILLED},
        {"flags": 0x100},
    ],
    ids=str,
)
def test_a_corrupt_ring_ends_its_connection(worker, damage):
    worker.session()
    Ring(worker).put(FENCE, **damage)
    assert worker.socket.recv(1) == b""
    assert "the guest has corrupted its ring" in worker.process.stderr.read()


@pytest.mark.parametrize(("versions", "older"), [((3, 2), "guest"), ((0, 0), "host")])
def test_a_guest_library_says_which_side_is_too_old(tmp_path, versions, older):
    icd = PREFIX / "lib/vgpu/guest/libvgpu-opencl.so"
    program = (
        "import ctypes as c, sys; find = c.CDLL(sys.argv[1]).clGetExtensionFunctionAddress;"
        "find.restype = c.c_void_p;"
        "call = c.CFUNCTYPE(c.c_int, c.c_uint, c.c_void_p, c.c_void_p)"
        "(find(b'clIcdGetPlatformIDsKHR'));"
        "print(call(0, None, c.byref(c.c_uint())))"
    )
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        listener.settimeout(60)
        guest = subprocess.Popen(
            [sys.executable, "-c", program, icd],
            env={"VGPU_SOCKET": "s"},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        client, _ = listener.accept()
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    page = os.memfd_create("session")
    os.write(page, struct.pack("<3I", 0x45524957, *versions).ljust(4096, b"\0"))
    socket.send_fds(client, [Message().pack()], [theirs.fileno()])
    socket.send_fds(ours, [Message(type=READY).pack()], [os.eventfd(0), os.eventfd(0)])
    socket.send_fds(ours, [Message(type=CREATE_BLOB).pack()], [page])

    output, errors = guest.communicate(timeout=60)
    assert output == "-1001\n"  # CL_PLATFORM_NOT_FOUND_KHR
    assert errors.endswith(f"upgrade vgpu on the {older}\n")
    assert errors.count("\n") == 1
