# SPDX-License-Identifier: MIT
"""Where workers look for the host's libraries."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from rig import HERE, run, succeed

SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
ASK = f"""
import os, sys
sys.path.insert(0, {str(HERE)!r})
from local_protocol import Client
print(Client(os.environ["VGPU_SOCKET"]).open().environ().get("LD_LIBRARY_PATH", ""), end="")
"""


def make_folders(root, *names):
    for name in names:
        (root / name).mkdir(parents=True)
    return ":".join(str(root / name) for name in names)


def path_of_worker(rig, *arguments, **variables):
    daemon = rig.start(*arguments, **variables)
    path = daemon.connect().open().environ()["LD_LIBRARY_PATH"]
    daemon.stop()
    return path


def test_the_option_wins_over_the_file_and_the_file_over_the_environment(rig):
    option, file, variable = (make_folders(rig.dir, f"{n} 1", f"{n} 2") for n in "ofv")
    (rig.dir / "conf").write_text(f"[vgpu]\r\nversion = 1\r\nLibrary_Path = '{file}:'\r\n")
    config = f"--config={rig.dir}/conf"
    env = {"VGPU_LIBRARY_PATH": f":{variable}/::{rig.guest_dir}", "LD_LIBRARY_PATH": "/rest"}
    assert path_of_worker(rig, **env) == f"{variable}:/rest"
    assert path_of_worker(rig, config, **env) == f"{file}:/rest"
    assert path_of_worker(rig, config, f"--library-path={option}", **env) == f"{option}:/rest"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("/nonexistent", "'/nonexistent' in the library path is not a folder"),
        ("/:lib", "has a relative folder"),
        ("{}/a;b", "which the loader would misread"),
    ],
)
def test_a_bad_folder_is_named(rig, value, cause):
    make_folders(rig.dir, "a;b")
    (rig.dir / "conf").write_text(f"[vgpu]\nversion = 1\nlibrary-path = {value.format(rig.dir)}")
    result = run(rig.vgpud, "--check", "--config", rig.dir / "conf")
    assert result.returncode == 1
    assert "conf:3: " in result.stderr
    assert cause in result.stderr


class Environment:
    """A virtual environment in which pip has installed NVIDIA's libraries."""

    def __init__(self, rig):
        self.rig = rig
        self.dir = rig.dir / "[env]*"
        self.python = self.dir / "bin/python3"
        succeed(sys.executable, "-m", "venv", "--without-pip", self.dir)
        self.folders = make_folders(self.dir / SITE / "nvidia", "cu13/lib", "cudnn/lib")
        make_folders(self.dir, "lib/python2.7/site-packages/nvidia/other/lib")
        self.users = make_folders(rig.dir / "home/.local" / SITE, "nvidia/cudnn/lib")
        self.ask = self.script("ask.py", ASK)

    def script(self, name, text):
        (self.rig.tools / name).write_text(text)
        (self.rig.tools / name).chmod(0o755)
        return self.rig.tools / name

    def found_for(self, *command, **variables):
        env = self.rig.env | {"HOME": str(self.rig.dir / "home")} | variables
        return succeed(self.rig.vgpu, "run", "--", *command, env=env, cwd=self.dir)


@pytest.fixture
def venv(rig):
    return Environment(rig)


def test_each_way_to_start_an_environments_python(venv):
    assert venv.found_for(venv.python, venv.ask) == venv.folders
    assert venv.found_for("bin/python", venv.ask) == venv.folders
    assert venv.found_for(shutil.which("env"), "A=b", venv.python, venv.ask) == venv.folders
    assert venv.found_for(venv.script("tool", f"#!{venv.python}\n{ASK}")) == venv.folders

    active = {"PATH": str(venv.python.parent)}
    portable = venv.script("portable", f"#!/usr/bin/env python3\n{ASK}")
    assert venv.found_for(portable, **active) == venv.folders
    assert venv.found_for("/bin/sh", "-c", f"python {venv.ask}", **active) == venv.folders

    venv.script("python3", f"#!/bin/sh\nexec '{venv.python}' \"$@\"\n")
    assert venv.found_for("python3", venv.ask) == venv.folders


def test_the_setting_comes_first_and_then_pythons_own_order(venv):
    chosen = make_folders(venv.rig.dir, "chosen")
    extra = make_folders(venv.rig.dir, "extra/nvidia/cu13/lib")
    settings = venv.dir / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("= false", "= true"))
    variables = {"VGPU_LIBRARY_PATH": chosen, "PYTHONPATH": str(venv.rig.dir / "extra")}
    found = venv.found_for(venv.python, venv.ask, **variables)
    assert found.startswith(f"{chosen}:{extra}:{venv.folders}:{venv.users}")
    assert venv.found_for(Path(sys.executable).resolve(), venv.ask).startswith(venv.users)


@pytest.mark.usefixtures("toolkit")
def test_a_cuda_program_keeps_the_systems_libraries(venv):
    source = venv.script("k.c", f'int main() {{ return system("python3 {venv.ask}"); }}')
    link = ["-Wl,--no-as-needed", venv.rig.guest_dir / "libcuda.so.1"]
    succeed("cc", "-include", "stdlib.h", source, *link, "-o", venv.dir / "k")
    assert venv.found_for("./k", PATH=str(venv.python.parent)) == ""


@pytest.mark.usefixtures("toolkit")
def test_a_host_with_another_major_version_names_both(rig):
    rig.use_real_worker()
    (rig.dir / "libcublas.so.13").write_text("hides the machine's own")
    succeed("cc", "-shared", "-xc", "/dev/null", "-o", rig.dir / "libcublas.so.14")
    script = "from ctypes import *; CDLL('libcublas.so.13').cublasGetProperty(0, byref(c_int()))"
    variables = {"VGPU_CUDA_LIBRARY": os.environ["VGPU_FAKE_CUDA"], "VGPU_LIBRARY_PATH": rig.dir}
    errors = rig.run("run", sys.executable, "-c", script, **variables).stderr
    assert "needs libcublas.so.13" in errors
    assert "it has libcublas.so.14" in errors
