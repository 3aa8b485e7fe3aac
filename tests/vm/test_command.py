# SPDX-License-Identifier: MIT
"""`vgpu vm` as its users see it."""

import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import MIB, PATIENCE, PREFIX, VGPU, eventually

FAILED = 125

pytestmark = pytest.mark.usefixtures("sockets")


def vm(*arguments, program=VGPU, **keywords):
    keywords.setdefault("input", b"")
    return subprocess.run(
        [program, "vm", *arguments], capture_output=True, timeout=PATIENCE, **keywords
    )


def descendants(pid):
    children = [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]
    return children + [found for child in children for found in descendants(child)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_streams_and_status_are_exact():
    data = random.Random(1).randbytes(3 * MIB)
    script = "sleep 1000 & tee /tmp/copy; head -c 1000000 /tmp/copy >/dev/stderr; exit 42"
    run = vm("--", "sh", "-c", script, input=data)
    assert (run.returncode, run.stdout == data, run.stderr == data[:1000000]) == (42, True, True)


def test_relocated_tree_sees_the_host_read_only(tmp_path):
    moved = tmp_path / "odd, name"
    shutil.copytree(PREFIX, moved, symlinks=True)
    (moved / "note").write_text("from the host\n")
    arguments = ["", "a b", "$(x);`y`'\"", "two\nlines", "--help", "\udcff", "x" * 100_000]
    script = """
        printf '%s\\0' "$@" "$PWD" "$NOTE" "${VGPU_SOCKET-unset}" "$LD_LIBRARY_PATH" "$(nproc)"
        cat note && echo changed >note && cat note
        touch "$0" 2>&1
        kill -SEGV $$
    """
    run = vm(
        *("--cpus=3", "--memory", "1 gib", "--", "sh", "-c", script, "/usr", *arguments),
        program=moved / "bin/vgpu",
        cwd=moved,
        env={"PATH": os.defpath, "NOTE": "a=b\nc", "VGPU_SOCKET": str(tmp_path / "absent")},
    )
    *fields, rest = os.fsdecode(run.stdout).split("\0")
    assert fields == [*arguments, str(moved), "a=b\nc", "unset", f"{moved}/lib/vgpu/guest", "3"]
    assert rest.startswith("from the host\nchanged\n")
    assert "Read-only file system" in rest
    assert (moved / "note").read_text() == "from the host\n"
    assert (run.returncode, run.stderr) == (128 + signal.SIGSEGV, b"")


def test_missing_program_and_closed_stdin():
    run = vm("--", "no-such\033[2Jprogram", preexec_fn=lambda: os.close(0))
    assert (run.returncode, run.stdout) == (127, b"")
    assert run.stderr == b"vgpu vm: cannot run 'no-such?[2Jprogram': No such file or directory\n"


def test_crashed_guest_shows_its_console():
    run = vm("--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert run.returncode == FAILED
    assert run.stderr.startswith(b"vgpu vm: the VM stopped before the command ended\n")
    assert b"sysrq" in run.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_signal_leaves_nothing_behind(number):
    with subprocess.Popen(
        [VGPU, "vm", "--", "sh", "-c", "echo up; sleep 1000"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        assert process.stdout.readline() == b"up\n"
        helpers = descendants(process.pid)
        assert len(helpers) >= 2, "QEMU and vgpud"
        process.send_signal(number)
        assert process.wait(PATIENCE) == -number
        if number == signal.SIGKILL:
            eventually(lambda: not any(map(is_running, helpers)))
        assert not any(map(is_running, helpers))
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--memory=2048"], 2, "--memory takes a whole number of M or G"),
        (["--memory=1M"], 2, "from 256M to 256G, not '1M'"),
        (["--window=-1G"], 2, "--window takes"),
        (["--window=99999999999999999999G"], 2, "--window takes"),
        (["--cpus=0"], 2, "--cpus takes"),
        (["--mode=fast"], 2, "isolated"),
        (["--socket=/" + "x" * 200], FAILED, "107 bytes at most"),
        (["--qemu-arg=-bogus"], FAILED, "-bogus: invalid option"),
    ],
)
def test_bad_options(options, status, words):
    run = vm(*options, "--", "true")
    assert (run.returncode, run.stdout) == (status, b"")
    assert words in run.stderr.decode()
