# SPDX-License-Identifier: MIT
"""What boots VMs: `vgpu demo`, also from the bundle, and `vgpu bench --vm`."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
GLIBC = re.compile(r"lib(c|m|dl|pthread|rt|resolv)\.so")


@pytest.fixture(autouse=True)
def needs_qemu(prefix):
    if not (prefix / "libexec/vgpu/qemu-system-x86_64").exists():
        pytest.skip("built without -Dvm=enabled")


def assert_demo_ran(run, api):
    assert run.returncode == 0, run.stdout + run.stderr
    assert f", through {api}" in run.stdout
    for vm in (1, 2):
        assert re.search(rf"VM {vm} ran \d+ kernels, and all results are right", run.stdout)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    archive = folder / "bundle.tar.xz"
    subprocess.run([SCRIPTS / "bundle", os.environ["VGPU_BUILD"], archive], check=True)
    subprocess.run(["tar", "-C", folder, "-xf", archive], check=True)
    return folder / "vgpu"


def test_the_bundle_needs_only_glibc_and_nvidias_libraries(bundle):
    programs = [*bundle.glob("bin/*"), *bundle.glob("libexec/vgpu/*")]
    loaded = set()
    for program in programs:
        listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        for name, path in re.findall(r"(\S+) => (\S+)", listing):
            loaded.add(name)
            carried = Path(path).resolve().is_relative_to(bundle)
            assert carried != bool(GLIBC.match(name) or name == "libcudart.so.13"), (program, path)
    assert {"libglib-2.0.so.0", "libOpenCL.so.1", "libc.so.6"} <= loaded


def test_the_bundles_libraries_stay_out_of_users_programs(vgpu, bundle):
    run = vgpu("run", "--mode=isolated", "--", "env", root=bundle)
    assert f"{bundle}/lib/vgpu/guest" in run.stdout
    assert "lib/vgpu/host" not in run.stdout


def test_the_demo_runs_from_the_bundle(vgpu, bundle):
    run = vgpu("demo", root=bundle)
    assert_demo_ran(run, "OpenCL")
    assert "Kernels of both VMs were running at once" in run.stdout


def test_the_demo_prefers_cuda(vgpu, fake_gpu):
    assert_demo_ran(vgpu("demo", env=fake_gpu), "CUDA")


def test_doorbells_are_counted_in_a_vm(vgpu, fake_gpu):
    run = vgpu("bench", "--json", "--rounds=1", "doorbells", env=fake_gpu)
    assert run.returncode == 0, run.stdout + run.stderr
    (measure,) = json.loads(run.stdout)["measures"]
    assert measure["result"] in ("met", "missed")
    # The worker sleeps while the request travels into the VM, so the first launch must ring.
    assert measure["score"] >= 1
