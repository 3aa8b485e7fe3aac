# SPDX-License-Identifier: MIT
"""`vgpu doctor`, for a machine and for a program."""

import os
import random

import pytest
from rig import succeed


def doctor(rig, *arguments, status, **variables):
    result = rig.run("doctor", *arguments, **variables)
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    assert ("\nproblem " in "\n" + result.stdout) == (status == 1)
    return result.stdout


def compile_c(rig, output, *arguments, source="int main(void) { return 0; }"):
    (rig.dir / "source.c").write_text(source)
    succeed("cc", "source.c", "-Wl,--no-as-needed", *arguments, "-o", output, cwd=rig.dir)
    return rig.dir / output


def library(rig, soname, *arguments):
    return compile_c(rig, soname, "-shared", f"-Wl,-soname,{soname}", *arguments)


def test_a_host_with_opencl_alone(rig):
    rig.use_real_worker()
    report = doctor(rig, status=0, VGPU_CUDA_LIBRARY=str(rig.dir / "absent.so"), PATH=os.defpath)
    assert "starts a private one" in report
    assert "ok       OpenCL device: " in report
    assert "note     no CUDA: " in report
    assert not any(rig.temporary.iterdir())


@pytest.mark.usefixtures("toolkit")
def test_a_host_with_cuda_and_a_daemon(rig):
    rig.use_real_worker()
    rig.install_mps()
    rig.start(VGPU_CUDA_LIBRARY=os.environ["VGPU_FAKE_CUDA"])
    report = doctor(rig, status=0)
    assert f"vgpud listens on {rig.runtime_dir}" in report
    assert report.count("ok       CUDA device: ") == 2
    assert "concurrent tenants use MPS" in report


@pytest.mark.usefixtures("toolkit")
def test_the_libraries_that_the_host_has_and_lacks(rig):
    rig.use_real_worker()
    source = "int cufftGetProperty(int which, int *value) { *value = 70 + which; return 0; }"
    compile_c(rig, "libcufft.so.12", "-shared", source=source)
    (rig.dir / "libcudnn.so.9").write_text("damaged")
    fake = os.environ["VGPU_FAKE_CUDA"]
    report = doctor(rig, status=0, VGPU_CUDA_LIBRARY=fake, VGPU_LIBRARY_PATH=str(rig.dir))
    assert "ok       the host has libcufft.so.12 70.71.72\n" in report
    assert "note     the host lacks libcudnn.so.9; " in report


def test_a_host_with_no_device(rig):
    rig.set_worker("no-device")
    report = doctor(rig, status=1)
    assert "the fake worker says no" in report
    assert "pocl-opencl-icd" in report
    assert "no MPS" in report
    assert "no 'vgpu vm': " in report


def test_a_missing_daemon_device_or_part(rig):
    assert "start vgpud" in doctor(rig, "--socket", rig.dir / "absent", status=1)
    assert "load the virtio_vgpu module" in doctor(rig, status=1, VGPU_DEVICE=str(rig.dir / "node"))
    rig.worker.unlink()
    assert "libexec/vgpu/vgpu-worker is missing" in doctor(rig, status=1)


def test_libraries_that_vgpu_has_and_lacks(rig):
    for ours in ["libcudart.so.12", "libcudart.so.13", "libcublas.so.13"]:
        library(rig, ours).replace(rig.guest_dir / ours)
    for soname, status, text in [
        ("libcudart.so.13", 0, "can run under 'vgpu run'"),
        ("libcudart-1a2b3c4d.so.13.0.96", 0, "can run under 'vgpu run'"),
        ("libcudart.so.12", 0, "vgpu provides libcudart.so.12"),
        ("libcudart-1a2b3c4d.so.12.9.79", 0, "can run under 'vgpu run'"),
        ("libcublas.so.12", 1, "needs libcublas.so.12, and vgpu provides libcublas.so.13"),
        ("libcudart.so.11.0", 1, "needs libcudart.so.11.0, and vgpu provides libcudart.so.13"),
        ("libnvcuvid.so.1", 1, "needs libnvcuvid.so.1, which this vgpu does not provide"),
        ("libplain.so.1", 1, "libplain.so.1 is not installed"),
    ]:
        assert text in doctor(rig, compile_c(rig, "main", library(rig, soname)), status=status)


def test_a_library_further_down_is_blamed(rig):
    middle = library(rig, "libmiddle.so", library(rig, "libcudart.so.10.2"))
    program = compile_c(rig, "main", middle, "-Wl,-rpath,$ORIGIN")
    assert f"{middle} needs libcudart.so.10.2" in doctor(rig, program, status=1)


def test_no_code_of_the_program_runs(rig):
    source = f"""#include <fcntl.h>
        __attribute__((constructor)) void mark(void) {{ creat("{rig.dir}/ran", 0600); }}"""
    trap = compile_c(rig, "libtrap.so", "-shared", "-fPIC", source=source)
    doctor(rig, compile_c(rig, "main", trap), status=0)
    assert "not checked" in doctor(rig, compile_c(rig, "main", f"-Wl,--audit={trap}"), status=0)
    assert not (rig.dir / "ran").exists()


def test_a_static_runtime_is_found_in_stripped_programs(workshop, toolkit):
    home = workshop.dir
    (home / "k.cu").write_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }")
    succeed(toolkit / "bin/nvcc", "-c", "k.cu", cwd=home)
    (home / "host.c").write_text("int cudaFree(void *); int main(void) { return cudaFree(0); }")

    for source in ["k.o", "host.c"]:
        link = ["cc", "-s", source, f"-L{toolkit}/lib64", "-lstdc++"]
        succeed(*link, "-lcudart_static", "-lstdc++", cwd=home)
        assert "linked in statically" in doctor(workshop, home / "a.out", status=1)
        succeed(*link, "-lcudart", cwd=home)
        assert "can run under" in doctor(workshop, home / "a.out", status=0)


def test_files_that_are_no_gpu_program(rig):
    program = compile_c(rig, "main").read_bytes()
    path = rig.dir / "file"
    for content, status, text in [
        (program, 0, "links neither CUDA nor OpenCL"),
        (compile_c(rig, "main.o", "-c").read_bytes(), 1, "link it first"),
        (program[:18] + b"\xf3\x00" + program[20:], 1, "another kind of processor"),
        (program[:1000], 1, "cut short"),
        (b"#!/usr/bin/env python3\r\n", 0, "a script for /usr/bin/env python3;"),
        (b"#!\x1b[2J", 0, "a script for \\x1b[2J;"),
        (b"MZ", 1, "not an ELF file"),
        (b"", 1, "not an ELF file"),
    ]:
        path.write_bytes(content)
        assert text in doctor(rig, path, status=status)

    os.mkfifo(rig.dir / "fifo")
    assert "not a file" in doctor(rig, rig.dir / "fifo", status=1)
    assert "No such file" in doctor(rig, "absent", status=1)
    assert "/bin/true links neither" in doctor(rig, "true", status=0, PATH="/bin")


def test_damaged_programs_get_a_verdict(rig):
    program = compile_c(rig, "main").read_bytes()
    generator = random.Random(1)
    for _ in range(100):
        damaged = bytearray(program)
        for _ in range(20):
            damaged[generator.randrange(-2000, 1500)] = generator.randrange(256)
        (rig.dir / "file").write_bytes(damaged)
        result = rig.run("doctor", rig.dir / "file")
        assert result.returncode in {0, 1}
        assert result.stdout
