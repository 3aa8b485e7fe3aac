# SPDX-License-Identifier: MIT
"""`vgpu` itself, `vgpu run` and `vgpu env`."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from local_protocol import TIMEOUT
from rig import HERE, is_running, run, succeed, wait_until

CLIENT = [sys.executable, "-IS", str(HERE / "local_protocol.py")]
SHELL = ["/bin/sh", "-c"]
PRINT_ROUTE = [*SHELL, 'echo "$VGPU_SOCKET"']


def launch(rig, *arguments):
    """Returns `vgpu run` once its program has printed a number, and that number."""
    process = subprocess.Popen(
        [rig.vgpu, "run", *arguments], env=rig.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    return process, int(process.stdout.readline())


def is_clean(rig):
    return rig.nothing_runs() and not any(rig.temporary.iterdir())


def test_every_command_has_help(rig):
    commands = re.findall(r"^  ([a-z]+) {2,}", rig.run("--help").stdout, re.MULTILINE)
    assert {"run", "env", "doctor"} <= set(commands)
    for command in commands:
        assert f"vgpu {command}" in succeed(rig.vgpu, command, "--help", env=rig.env)
    assert rig.run("--version").stdout.startswith("vgpu 0.")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ([], "name a command"),
        (["rnu"], "'rnu' is not a command"),
        (["run"], "name a program"),
        (["run", "--"], "name a program"),
        (["run", "--sokcet=x", "true"], "--sokcet"),
        (["run", "--mode=fast", "true"], "use isolated or concurrent"),
        (["env", "x"], "only options"),
        (["doctor", "a", "b"], "name one program"),
    ],
)
def test_mistakes_get_one_line(rig, arguments, text):
    result = rig.run(*arguments)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert text in line


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_arguments_reach_the_program_untouched(rig, separator):
    arguments = ["--help", "--", "", "--socket", "a b", "é", "-h"]
    result = rig.run("run", *separator, "/usr/bin/printf", "%s\n", *arguments)
    assert result.stdout.splitlines() == arguments


@pytest.mark.parametrize("options", [[], ["--socket=x"]])
def test_the_programs_end_passes_through(rig, options):
    assert rig.run("run", *options, *SHELL, "exit 37").returncode == 37
    assert rig.run("run", *options, *SHELL, "kill -USR1 $$").returncode == -signal.SIGUSR1
    assert rig.run("run", *options, rig.dir).returncode == 126
    absent = rig.run("run", *options, "absent")
    assert absent.returncode == 127
    assert absent.stderr == "vgpu run: cannot run 'absent': No such file or directory\n"
    assert is_clean(rig)


def test_the_program_inherits_nothing_extra(rig):
    descriptors = ["/bin/ls", "/proc/self/fd"]
    settings = ["/bin/grep", "-E", "SigBlk|SigIgn|Umask", "/proc/self/status"]
    for inspect in [descriptors, settings]:
        assert rig.run("run", *inspect).stdout == succeed(*inspect)


def test_it_becomes_the_program_when_a_daemon_runs(rig):
    rig.start()
    process, pid = launch(rig, *SHELL, "echo $$")
    assert (pid, process.wait()) == (process.pid, 0)


def test_which_way_it_takes(rig):
    def route(*options, **variables):
        return rig.run("run", *options, *PRINT_ROUTE, **variables).stdout.strip()

    assert route().startswith(str(rig.temporary))
    daemon = rig.start()
    assert route() == str(rig.runtime_dir / "default.sock")
    assert route("--mode=isolated").startswith(str(rig.temporary))
    assert route(VGPU_DEVICE=str(rig.dir / "node")) == ""
    assert route(VGPU_SOCKET=str(rig.dir / "a")) == str(rig.dir / "a")
    assert route("--socket=b", VGPU_SOCKET=str(rig.dir / "a")) == str(Path.cwd() / "b")
    daemon.stop(signal.SIGKILL)
    assert route().startswith(str(rig.temporary))


def test_a_mode_that_cannot_apply_is_mentioned(rig):
    result = rig.run("run", "--socket=x", "--mode=concurrent", "/bin/true")
    assert result.returncode == 0
    assert "--mode has no effect" in result.stderr


@pytest.mark.parametrize(("command", "status"), [("run /bin/true", 125), ("doctor", 1)])
def test_a_vm_without_the_module_is_told_to_load_it(rig, command, status):
    if run("unshare", "-rm", "true").returncode != 0:
        pytest.skip("user namespaces are not available")
    script = f"""set -e
        mount -t tmpfs none /sys; mkdir -p /sys/bus/pci/devices/0; cd /sys/bus/pci/devices/0
        echo pci:v00001AF4d0000107Fsv00001AF4sd00001100bc12sc00i00 > modalias
        exec "$0" {command}"""
    result = run("unshare", "-rm", *SHELL, script, rig.vgpu, env=rig.env | {"PATH": os.defpath})
    assert result.returncode == status
    assert "modprobe virtio_vgpu" in result.stdout + result.stderr
    assert rig.workers() == []


@pytest.mark.parametrize("mode", ["isolated", "concurrent"])
def test_a_private_daemon_is_silent_and_gone_on_return(rig, mode):
    rig.install_mps()
    result = rig.run("run", "--mode", mode, *CLIENT)
    assert (result.returncode, result.stderr) == (0, "")
    assert int(result.stdout) in rig.workers()
    assert len(rig.mps("quit")) == (mode == "concurrent")
    assert is_clean(rig)


def test_only_programs_that_use_cuda_hear_that_mps_is_missing(rig):
    assert rig.run("run", "--mode=concurrent", "/bin/true").stderr == ""
    assert "run isolated, without MPS" in rig.run("run", "--mode=concurrent", *CLIENT).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_signals_reach_the_program_and_nothing_stays(rig, number):
    rig.install_mps()
    process, _ = launch(rig, "--mode=concurrent", *CLIENT)
    process.send_signal(number)
    assert process.wait(TIMEOUT) == -number
    assert process.stdout.read() == b""
    wait_until(lambda: is_clean(rig))
    assert len(rig.mps("quit")) == 1


def test_a_program_that_handles_ctrl_c_gets_it_once_and_keeps_its_worker(rig):
    script = f"""
import os, signal, sys
sys.path.insert(0, {str(HERE)!r})
from local_protocol import Client
worker = Client(os.environ["VGPU_SOCKET"]).open()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(7 if not signal.sigtimedwait([signal.SIGINT], 0.3) and worker.answers() else 1)
"""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(rig.vgpu, [rig.vgpu, "run", sys.executable, "-IBc", script], rig.env)
    assert b"ready" in os.read(terminal, 1000)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    os.close(terminal)


@pytest.mark.parametrize("mode", ["isolated", "concurrent"])
def test_a_lingering_worker_is_killed_unless_it_is_under_mps(rig, mode):
    rig.install_mps()
    rig.set_worker("slow-exit")
    result = rig.run("run", "--mode", mode, *CLIENT)
    assert (int(result.stdout) in rig.pids("drained", "cuda")) == (mode == "concurrent")
    assert is_clean(rig)


def test_a_background_process_does_not_keep_the_private_daemon(rig):
    # The program waits until its child has a worker, and exits; the child waits for stdin.
    script = 'exec 3<&0; { "$@" <&3 & } | /usr/bin/head -1'
    process, worker = launch(rig, *SHELL, script, "sh", *CLIENT)
    assert process.wait(TIMEOUT) == 0
    assert not is_running(worker)
    assert is_clean(rig)
    process.stdin.close()


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_private_daemon_with_standard_descriptors_closed(rig, closing):
    program = [*SHELL, '"$@" </dev/null >"$VGPU_TEST_DIR/out"', "sh", *CLIENT]
    succeed(*SHELL, f'exec "$@" {closing}', "sh", rig.vgpu, "run", *program, env=rig.env)
    assert int((rig.dir / "out").read_text()) in rig.workers()
    assert is_clean(rig)


def test_a_private_daemon_that_cannot_start(rig):
    result = rig.run("run", "/bin/true", TMPDIR=str(rig.dir / "absent"))
    assert result.returncode == 125
    assert "set TMPDIR" in result.stderr


def test_env_gives_what_run_sets_however_often_it_is_applied(rig):
    variables = {
        "LD_LIBRARY_PATH": "/a b:/$(reboot)'",
        "NVCC_APPEND_FLAGS": "-O2",
        "OCL_ICD_VENDORS": "/icd",
        "OCL_ICD_FILENAMES": "a.so",
    }
    rig.start()

    def environment(script):
        listing = succeed(*SHELL, script + " /usr/bin/env", rig.vgpu, env=rig.env | variables)
        return dict(line.split("=", 1) for line in listing.splitlines())

    apply = 'eval "$("$0" env)";'
    expected = environment('"$0" run')
    assert expected["LD_LIBRARY_PATH"] == f"{rig.guest_dir}:/a b:/$(reboot)'"
    assert expected["NVCC_APPEND_FLAGS"] == "-O2 -cudart=shared"
    assert "OCL_ICD_FILENAMES" not in expected
    for script in [apply, apply * 2, apply + '"$0" run']:
        assert environment(script) == expected


def test_env_warns_when_no_daemon_runs(rig):
    result = rig.run("env")
    assert result.returncode == 0
    assert "export LD_AUDIT=" in result.stdout
    assert "no vgpud is running" in result.stderr


@pytest.mark.skipif(not shutil.which("clinfo"), reason="clinfo is not installed")
def test_vgpu_is_the_only_opencl_platform(workshop):
    workshop.use_real_worker()
    result = workshop.run("run", "clinfo", "--list")
    assert re.findall(r"Platform #\d+: (.*)", result.stdout) == ["vgpu"], result.stderr
    assert "Device #0" in result.stdout
