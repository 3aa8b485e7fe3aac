# SPDX-License-Identifier: MIT
"""`vgpu bench` takes its measures and reports them consistently. Speed is not judged here."""

import json
import re
import shutil
import statistics
import subprocess

import pytest

FOOTPRINT = {"idle-cpu", "daemon-memory", "worker-memory"}
TARGETS = {
    "launch-caller": ("ratio_at_most", 0.1),
    "launch-sync": ("ratio_at_most", 1.10),
    "launch-sustained": ("ratio_at_most", 1.05),
    "pinned-upload": ("ratio_at_least", 0.97),
    "pinned-download": ("ratio_at_least", 0.97),
    "pageable-upload": ("ratio_at_least", 1.0),
    "pageable-download": ("ratio_at_least", 1.0),
    "idle-cpu": ("value_under", 0.1),
    "daemon-memory": ("value_under", 20),
    "worker-memory": ("excess_under", 32),
    "start": ("ratio_at_most", 1.0),
    "tenants": ("ratio_at_least", 3.8),
    "opencl-finish": ("ratio_at_most", 1.15),
}


def measures_of(run, status=0):
    assert run.returncode == status, run.stderr + run.stdout
    report = json.loads(run.stdout)
    assert report["format"] == 1
    return {measure["name"]: measure for measure in report["measures"]}


def assert_measured(measure):
    assert measure["result"] in ("met", "missed"), measure
    vgpu = statistics.median(measure["vgpu"]["samples"])
    assert measure["vgpu"]["median"] == pytest.approx(vgpu)
    if measure["rule"].startswith("ratio"):
        native = statistics.median(measure["native"]["samples"])
        assert native > 0 and vgpu > 0
        assert measure["score"] == pytest.approx(vgpu / native)


def test_without_a_gpu_it_measures_opencl_and_skips_the_rest(vgpu):
    run = vgpu("bench", "--json", "--rounds", "2")
    measures = measures_of(run)
    assert {name: (m["rule"], m["bound"]) for name, m in measures.items()} == TARGETS
    for name, measure in measures.items():
        if name in FOOTPRINT | {"opencl-finish"}:
            assert measure["api"] == "OpenCL"
            assert_measured(measure)
        else:
            assert measure["result"] == "skipped"
            assert measure["note"]
            assert "score" not in measure
    assert len(measures["opencl-finish"]["native"]["samples"]) == 2
    assert measures["daemon-memory"]["score"] > 1
    assert "[13/13] OpenCL enqueue and finish" in run.stderr


def test_every_cuda_measure_runs_on_the_simulated_driver(vgpu, fake_gpu):
    names = sorted(TARGETS.keys() - {"opencl-finish"})
    run = vgpu("bench", "--json", "--rounds", "1", "--only", ",".join(names), env=fake_gpu)
    measures = measures_of(run)
    assert sorted(measures) == names
    for measure in measures.values():
        assert measure["api"] == "CUDA"
        assert_measured(measure)


def test_a_failing_measure_leaves_the_others(vgpu, fake_gpu):
    broken = {**fake_gpu, "VGPU_CUDA_LIBRARY": "/nonexistent/libcuda.so.1"}
    run = vgpu("bench", "--json", "--rounds=1", "launch-sync", "opencl-finish", env=broken)
    measures = measures_of(run, status=1)
    assert measures["launch-sync"]["result"] == "failed"
    assert measures["launch-sync"]["note"].startswith("on vgpu, ")
    assert_measured(measures["opencl-finish"])


def test_a_program_that_dies_fails_its_measure(vgpu, prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "vgpu", ignore=shutil.ignore_patterns("vm", "qemu*"))
    (copy / "libexec/vgpu/measure-opencl").write_text("#!/bin/sh\necho ready\nread -r _\nexit 3\n")
    measure = measures_of(vgpu("bench", "--json", "opencl-finish", root=copy), status=1)
    assert measure["opencl-finish"]["result"] == "failed"
    assert "ended early" in measure["opencl-finish"]["note"]


def test_the_table_on_a_daemon_that_already_runs(vgpu, prefix, tmp_path_factory):
    runtime = tmp_path_factory.mktemp("run")
    command = [prefix / "bin/vgpud", "--runtime-dir", runtime, "--tenant", "a"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert any("ready" in line for line in daemon.stderr)
            options = ["--rounds=2", "--only=opencl-finish", "--only=daemon-memory"]
            run = vgpu("bench", "--socket", runtime / "a.sock", *options)
        finally:
            daemon.terminate()
    assert run.returncode == 0, run.stderr + run.stdout
    figure = r"[\d.]+ us \(\d+%\) +"
    row = rf"^OpenCL enqueue and finish +{figure}{figure}[\d.]+x +<= 1\.15x +(met|missed)$"
    assert re.search(row, run.stdout, re.MULTILINE), run.stdout
    assert re.search(r"^vgpud, resident +- +[\d.]+ MiB", run.stdout, re.MULTILINE)
    assert re.search(r"^OpenCL device +\S", run.stdout, re.MULTILINE)


def test_measuring_nothing_is_no_success(vgpu):
    assert measures_of(vgpu("bench", "--json", "start"), status=1)["start"]["result"] == "skipped"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--only", "lunch"], 2, "there is no measure 'lunch'"),
        (["--only", ""], 2, "there is no measure ''"),
        (["--rounds=0"], 2, "--rounds takes a number from 1"),
        (["--socket", "/nonexistent/a.sock"], 1, "no vgpud listens on /nonexistent/a.sock"),
    ],
)
def test_mistakes_are_named(vgpu, arguments, status, message):
    run = vgpu("bench", *arguments)
    assert (run.returncode, run.stdout) == (status, "")
    assert message in run.stderr


def test_help_lists_the_measures(vgpu):
    run = vgpu("bench", "--help")
    assert run.returncode == 0
    assert [name for name in [*TARGETS, "doorbells"] if f"  {name} " not in run.stdout] == []


STAND_IN_TORCH = """
import ctypes
__version__ = "stand-in"
def manual_seed(seed): pass
class cuda:
    def is_available(): return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    def get_device_name(): return "a GPU"
    def empty_cache(): pass
"""
STAND_IN_JOBS = """
import os, time, types
def job(error):
    def step():
        print("a library's chatter")
        time.sleep(0.001)
        return types.SimpleNamespace(item=lambda: 1000 + error * ("VGPU_SOCKET" in os.environ))
    return lambda: step
JOBS = {
    "small_ops": job(0),
    "gpt2_decode": lambda: __import__("no_such_package"),
    "gpt2_train": job(20),
    "resnet50_train": job(1),
    "compiled_mlp": job(1),
}
"""


def test_pytorch_jobs_must_give_the_native_results(vgpu, prefix, fake_gpu, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "vgpu", ignore=shutil.ignore_patterns("vm", "qemu*"))
    (copy / "libexec/vgpu/torch.py").write_text(STAND_IN_TORCH)
    (copy / "libexec/vgpu/torch_models.py").write_text(STAND_IN_JOBS)
    run = vgpu("bench", "--json", "--torch", "--rounds=1", root=copy, env=fake_gpu)
    measures = measures_of(run, status=1)
    assert {name: (m["bound"], m.get("note")) for name, m in measures.items()} == {
        "small_ops": (0.85, "21 steps gave native's results exactly"),
        "gpt2_decode": (0.90, measures["gpt2_decode"]["note"]),
        "gpt2_train": (1.02, "step 1 gave 1000 natively, but 1020 on vgpu"),
        "resnet50_train": (1.02, "7 steps gave native's results to within 0.1%"),
        "compiled_mlp": (1.05, "step 1 gave 1000 natively, but 1001 on vgpu"),
        "torch-start": (1.10, None),
    }
    assert "lacks no_such_package" in measures["gpt2_decode"]["note"]
    assert measures["gpt2_decode"]["result"] == "skipped"
    for name in ["small_ops", "resnet50_train", "torch-start"]:
        assert_measured(measures[name])
