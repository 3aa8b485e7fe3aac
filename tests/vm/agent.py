# SPDX-License-Identifier: MIT
"""Runs in the guest. It evaluates what the host sends, with these helpers at hand."""

import ast
import ctypes
import errno
import fcntl
import mmap
import os
import signal
import struct
import subprocess
import sys
import traceback
from pathlib import Path

from support import CUDA, MEMORY

NOBODY = 65534
MAP_FIXED = 0x10

libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = ctypes.c_ssize_t
libc.mmap.argtypes = [ctypes.c_size_t] * 2 + [ctypes.c_int] * 3 + [ctypes.c_int64]
libc.munmap.argtypes = [ctypes.c_size_t] * 2
peek = ctypes.string_at


def poke(address, data):
    ctypes.memmove(address, data, len(data))


class Connection:
    """The ioctls, spelled out, so that a change to their numbers or layout fails the tests."""

    def __init__(self, node="/dev/vgpu0"):
        self.fd = os.open(node, os.O_RDWR)

    def ioctl(self, number, layout, *fields):
        self.argument = bytearray(struct.pack(layout, *fields))
        fcntl.ioctl(self.fd, number, self.argument)
        return struct.unpack(layout, self.argument)

    def connect(self, version=1):
        self.ioctl(0xC0E0E600, "II216s", version, CUDA, b"")
        return self

    def create(self, size, flags=0):
        return self.ioctl(0xC0F0E601, "IIQQ216s", MEMORY, flags, size, 0, b"")[3]

    def destroy(self, address):
        self.ioctl(0x4008E602, "Q", address)

    def kick(self):
        fcntl.ioctl(self.fd, 0xE603)

    def wait(self, word, seen, flags=0):
        self.ioctl(0x4010E604, "QII", word, seen, flags)

    def map(self, offset, size, at=0, flags=mmap.MAP_SHARED):
        access = mmap.PROT_READ | mmap.PROT_WRITE
        address = libc.mmap(at, size, access, flags | (MAP_FIXED if at else 0), self.fd, offset)
        if address == -1:
            raise OSError(ctypes.get_errno(), "mmap")
        return address

    def close(self):
        os.close(self.fd)


def error_of(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except OSError as error:
        return errno.errorcode[error.errno]
    return None


def fork(function, *arguments, user=NOBODY):
    """The child's exit status is the function's errno, or 0."""
    if pid := os.fork():
        return pid
    status = 255
    try:
        os.setuid(user)
        function(*arguments)
        status = 0
    except OSError as error:
        status = error.errno
    finally:
        os._exit(status)


def join(pid):
    """The name of the child's signal or errno, or None."""
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status < 0:
        return signal.Signals(-status).name
    return errno.errorcode[status] if status else None


def is_waiting(pid):
    return Path(f"/proc/{pid}/wchan").read_text().startswith("vgpu_")


def counter(name, node="vgpu0"):
    return int(Path("/sys/class/misc", node, name).read_text())


def run(*command, **variables):
    done = subprocess.run(
        command,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout, done.stderr


def kernel_complaints():
    words = "WARNING:", "BUG:", "Oops", "Call Trace", "x86/PAT: freeing", "conflicting memory"
    return [line for line in run("dmesg")[1].splitlines() if any(word in line for word in words)]


def evaluate(code):
    """Like a notebook's cell: the value is that of a final expression."""
    statements = ast.parse(code).body
    last = statements.pop().value if isinstance(statements[-1], ast.Expr) else None
    exec(compile(ast.Module(statements, []), code, "exec"), globals())
    return last and eval(compile(ast.Expression(last), code, "eval"), globals())


def main():
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    exec("from support import *", globals())
    print((None, "up"), flush=True)
    for line in sys.stdin:
        try:
            reply = None, evaluate(ast.literal_eval(line))
        except Exception:
            reply = traceback.format_exc(), None
        print(reply, flush=True)


main()
