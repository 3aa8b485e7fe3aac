# SPDX-License-Identifier: MIT
"""A virtio driver outside the guest: QEMU's qtest protocol stands in for the CPU."""

import json
import socket
import struct
import subprocess
from collections import namedtuple

from support import IMAGES, PATIENCE, QEMU, eventually

OPEN, CLOSE, CREATE_BLOB, DESTROY_BLOB = 1, 2, 3, 4
OK, INVALID, REFUSED, LOST = 0, 1, 2, 3
CALL, HANGUP = 1, 2

SLOT = 3
REGISTERS = 0xE000_0000
STATUS = REGISTERS + 0x14
CONFIG = REGISTERS + 0x2000
NOTIFY = REGISTERS + 0x3000
WINDOW = 8 << 30
NEEDS_RESET = 0x40

RESPONSE = struct.Struct("<IIQ216s")
Response = namedtuple("Response", "status address text")


class Monitor:
    """QMP."""

    def __init__(self, peer):
        peer.settimeout(PATIENCE)
        self.stream = peer.makefile("rw")
        self.stream.readline()
        self("qmp_capabilities")

    def __call__(self, command, **arguments):
        line = json.dumps({"execute": command, "arguments": arguments})
        print(line, file=self.stream, flush=True)
        while "event" in (reply := json.loads(self.stream.readline())):
            pass
        return reply


class Queue:
    """A split virtqueue. Buffer N has descriptors 2N and 2N + 1, and a page of its own."""

    def __init__(self, machine, index):
        self.machine = machine
        self.index = index
        self.table = (1 + index) << 24
        self.available = self.table + 0x10000
        self.used = self.table + 0x20000
        self.pages = self.table + 0x100000
        self.added = self.taken = 0
        machine.store("w", REGISTERS + 0x16, index)
        self.size = machine.load("w", REGISTERS + 0x18)
        machine.write(self.available, bytes(4))
        machine.write(self.used, bytes(4))
        for register, address in (0x20, self.table), (0x28, self.available), (0x30, self.used):
            machine.store("l", REGISTERS + register, address)
        machine.store("w", REGISTERS + 0x1C, 1)

    def add(self, data, room, reply_at=None):
        number = self.added % (self.size // 2)
        page, head = self.pages + number * 4096, 2 * number
        chain = struct.pack("<QIHH", page, len(data), 1, head + 1)
        chain += struct.pack("<QIHH", reply_at or page + 2048, room, 2, 0)
        self.machine.write(page, data or b"\0")
        self.machine.write(self.table + 16 * head, chain)
        entry = self.available + 4 + 2 * (self.added % self.size)
        self.machine.store("w", entry, head if data else head + 1)
        self.added += 1
        self.machine.store("w", self.available + 2, self.added)
        self.machine.store("w", NOTIFY + 4 * self.index, self.index)

    def pending(self):
        return self.machine.load("w", self.used + 2) - self.taken

    def take(self):
        eventually(self.pending)
        entry = self.machine.read(self.used + 4 + 8 * (self.taken % self.size), 8)
        head, size = struct.unpack("<II", entry)
        self.taken += 1
        return self.machine.read(self.pages + head // 2 * 4096 + 2048, size)


def command_line(*arguments):
    return [QEMU, "-nodefaults", "-display", "none", "-L", IMAGES, "-M", "q35", *arguments]


class Machine:
    def __init__(self, daemon_path, window):
        (qtest, their_qtest), (qmp, their_qmp) = socket.socketpair(), socket.socketpair()
        fds = [their_qtest.fileno(), their_qmp.fileno()]
        path = str(daemon_path).replace(",", ",,")
        self.process = subprocess.Popen(
            command_line(
                *("-accel", "qtest", "-qtest", "chardev:qtest", "-qtest-log", "none"),
                *("-chardev", f"socket,id=qtest,fd={fds[0]}"),
                *("-chardev", f"socket,id=qmp,fd={fds[1]}", "-mon", "qmp,mode=control"),
                *("-chardev", f"socket,id=vgpud,reconnect=1,path={path}"),
                *("-device", f"virtio-vgpu-pci,id=vgpu,chardev=vgpud,addr={SLOT},window={window}"),
            ),
            pass_fds=fds,
        )
        their_qtest.close()
        their_qmp.close()
        qtest.settimeout(PATIENCE)
        self.stream = qtest.makefile("rw")
        self.monitor = Monitor(qmp)
        self.start_driver()

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def ask(self, line):
        print(line, file=self.stream, flush=True)
        status, *values = self.stream.readline().split()
        assert status == "OK"
        return values

    def load(self, width, address):
        return int(self.ask(f"read{width} {address}")[0], 0)

    def store(self, width, address, value):
        self.ask(f"write{width} {address} {value}")

    def read(self, address, size):
        return bytes.fromhex(self.ask(f"read {address} {size}")[0][2:])

    def write(self, address, data):
        self.ask(f"write {address} {len(data)} 0x{data.hex()}")

    def pci(self, offset, value=None):
        self.ask(f"outl 0xcf8 {1 << 31 | SLOT << 11 | offset}")
        if value is not None:
            self.ask(f"outl 0xcfc {value}")
        return int(self.ask("inl 0xcfc")[0], 0)

    def start_driver(self):
        """Does the firmware's work too, and begins with a reset of the device."""
        for offset, value in (0x18, REGISTERS), (0x24, WINDOW >> 32), (0x04, 0b110):
            self.pci(offset, value)
        self.store("b", STATUS, 0)
        self.store("l", REGISTERS + 0x08, 1)
        self.store("l", REGISTERS + 0x0C, 1)  # VIRTIO_F_VERSION_1
        self.store("b", STATUS, 0b1011)
        self.control, self.events = Queue(self, 0), Queue(self, 1)
        self.store("b", STATUS, 0b1111)

    def send(self, type, connection, kind=0, flags=0, offset=0, size=0):
        self.control.add(
            struct.pack("<IIIIQQ", type, connection, kind, flags, offset, size), RESPONSE.size
        )

    def response(self):
        status, _, address, text = RESPONSE.unpack(self.control.take())
        return Response(status, address, text.rstrip(b"\0").decode())

    def request(self, *arguments, **fields):
        self.send(*arguments, **fields)
        return self.response()

    def ring(self, connection):
        self.store("l", CONFIG + 8, connection)

    def event(self):
        self.events.add(b"", 8)
        return struct.unpack("<II", self.events.take())
