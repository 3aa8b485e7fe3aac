# SPDX-License-Identifier: MIT
"""Stands in for nvidia-cuda-mps-control: the daemon with -f, otherwise its front end.

It behaves as the file $VGPU_TEST_DIR/mps says, and logs to $VGPU_TEST_DIR/mps-events.
"""

import os
import socket
import sys
import time
from pathlib import Path

TEST_DIR = Path(os.environ["VGPU_TEST_DIR"])
CONTROL = Path(os.environ["CUDA_MPS_PIPE_DIRECTORY"]) / "control"


def log(event):
    with (TEST_DIR / "mps-events").open("a") as events:
        events.write(f"{event} {os.getpid()}\n")


def serve():
    log("start")
    setting = TEST_DIR / "mps"
    behaviour = setting.read_text() if setting.exists() else ""
    if behaviour == "fail":
        sys.exit("cannot start")
    time.sleep({"mute": 60, "slow": 0.5}.get(behaviour, 0))

    CONTROL.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(CONTROL))
        listener.listen()
        while True:
            with listener.accept()[0] as connection:
                if connection.recv(100) == b"quit\n":
                    log("quit")
                    return


def command():
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(str(CONTROL)) != 0:
            sys.exit("Cannot find MPS control daemon process")
        connection.sendall(sys.stdin.buffer.read())
        connection.recv(1)


if sys.argv[1:] == ["-f"]:
    serve()
else:
    command()
