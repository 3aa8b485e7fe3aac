# SPDX-License-Identifier: MIT
"""A movable copy of the installed tree with a fake worker, and daemons that run from it."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from local_protocol import TIMEOUT, Client

HERE = Path(__file__).parent
PREFIX = Path(os.environ["VGPU_PREFIX"])


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def process_status(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def is_running(pid):
    return not process_status(pid).get("State", "Z").startswith("Z")


def run(*command, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Daemon:
    def __init__(self, rig, arguments, env):
        self.dir = rig.runtime_dir
        self.log_file = rig.dir / f"vgpud-{len(rig.daemons)}.log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen([rig.vgpud, *arguments], env=env, stderr=log)
        rig.daemons.append(self)
        wait_until(lambda: "vgpud: ready" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def log(self):
        return self.log_file.read_text()

    def connect(self, tenant="default"):
        return Client(self.dir / f"{tenant}.sock")

    def records(self):
        return {int(path.name) for path in (self.dir / "processes").iterdir()}

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(TIMEOUT)


class Rig:
    def __init__(self, directory):
        self.dir = directory
        self.prefix = directory / "it's moved"
        self.vgpu = self.prefix / "bin/vgpu"
        self.vgpud = self.prefix / "bin/vgpud"
        self.worker = self.prefix / "libexec/vgpu/vgpu-worker"
        self.guest_dir = self.prefix / "lib/vgpu/guest"
        self.runtime_dir = directory / "run"
        self.temporary = directory / "tmp"
        self.tools = directory / "tools"
        self.daemons = []

        for part in ["bin", "lib/vgpu/guest", "libexec/vgpu/linker", "share/vgpu/opencl-vendors"]:
            shutil.copytree(PREFIX / part, self.prefix / part, symlinks=True)
        shutil.copy(os.environ["VGPU_FAKE_WORKER"], self.worker)
        self.temporary.mkdir()
        self.tools.mkdir()

        # With this PATH, a machine's real MPS is never found.
        self.env = {
            "PATH": str(self.tools),
            "TMPDIR": str(self.temporary),
            "VGPU_RUNTIME_DIR": str(self.runtime_dir),
            "VGPU_TEST_DIR": str(directory),
        }

    def start(self, *arguments, **variables):
        return Daemon(self, arguments, self.env | variables)

    def run(self, *arguments, **variables):
        return run(self.vgpu, *arguments, env=self.env | variables)

    def use_real_worker(self):
        shutil.copy(PREFIX / "libexec/vgpu/vgpu-worker", self.worker)

    def set_worker(self, behaviour):
        (self.dir / "worker.new").write_text(behaviour)
        (self.dir / "worker.new").replace(self.dir / "worker")

    def install_mps(self, behaviour="", directory=None):
        program = (directory or self.tools) / "nvidia-cuda-mps-control"
        program.write_text(f"#!{sys.executable} -IS\n" + (HERE / "fake_mps_control.py").read_text())
        program.chmod(0o755)
        (self.dir / "mps").write_text(behaviour)

    def pids(self, log, word):
        """The processes that have written `word` to one of the fakes' logs."""
        path = self.dir / log
        lines = path.read_text().splitlines() if path.exists() else []
        return [int(line.split()[1]) for line in lines if line.startswith(word)]

    def workers(self, api=""):
        return self.pids("started", api)

    def mps(self, event):
        return self.pids("mps-events", event)

    def nothing_runs(self):
        return not any(map(is_running, self.workers() + self.mps("start")))

    def close(self):
        self.set_worker("")
        for daemon in self.daemons:
            daemon.process.kill()
            daemon.process.wait()
        for pid in self.workers() + self.mps("start"):
            if str(self.dir).encode() in read_command(pid):
                os.kill(pid, signal.SIGKILL)


def read_command(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return b""
