# SPDX-License-Identifier: MIT
"""A VM that stays up, and evaluates Python in the namespace of agent.py."""

import ast
import select
import socket
import subprocess
import sys
from pathlib import Path

from qtest import Monitor
from support import PATIENCE, VGPU


class Guest:
    def __init__(self, daemon_path, *options, qemu=()):
        self.monitor_path = f"{daemon_path}.qmp".replace(",", "")
        qemu = ["-qmp", f"unix:{self.monitor_path},server=on,wait=off", *qemu]
        self.process = subprocess.Popen(
            [
                *(VGPU, "vm", "--socket", daemon_path, *options),
                *(f"--qemu-arg={argument}" for argument in qemu),
                *("--", sys.executable, "-BS", Path(__file__).with_name("agent.py")),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def start(self, code):
        self.process.stdin.write(f"{code!r}\n".encode())

    def result(self):
        """The value of the oldest code that has not been asked about; "up" after a boot."""
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the guest is stuck"
        line = self.process.stdout.readline()
        assert line, "the VM has ended"
        failure, value = ast.literal_eval(line.decode())
        assert not failure, failure
        return value

    def __call__(self, code):
        self.start(code)
        return self.result()

    def monitor(self, command, **arguments):
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect(self.monitor_path)
            monitor = Monitor(peer)
            with monitor.stream:
                return monitor(command, **arguments)
