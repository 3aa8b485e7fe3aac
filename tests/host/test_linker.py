# SPDX-License-Identifier: MIT
"""Unchanged builds get the shared CUDA runtime under `vgpu run`."""

import re
import shutil

import pytest
from rig import run, succeed

KERNEL = """
__global__ void nothing() {}
int main() { nothing<<<1, 1>>>(); return cudaDeviceSynchronize(); }
"""


@pytest.fixture
def build(workshop):
    """Runs a command under `vgpu run`, beside a small stand-in for the toolkit's libraries."""
    home = workshop.dir
    (home / "to ol").mkdir()
    (home / "runtime.c").write_text("int cudaFree(void) { return 0; }")
    (home / "main.c").write_text("int cudaFree(void); int main(void) { return cudaFree(); }")
    succeed("cc", "-c", "-fPIC", "runtime.c", "main.c", cwd=home)
    succeed("ar", "rc", "to ol/libcudart_static.a", "runtime.o", cwd=home)
    link = "-Wl,-soname,libcudart.so.13"
    succeed("cc", "-shared", "runtime.o", link, "-o", "to ol/libcudart.so", cwd=home)

    return lambda *command: run(
        workshop.vgpu, "run", "--socket=x", *command, env=workshop.env, cwd=home
    )


def test_a_cuda_12_toolkit_gives_its_own_runtime(build):
    build("cc", "-shared", "runtime.o", "-Wl,-soname,libcudart.so.12", "-o", "to ol/libcudart.so")
    libraries = needed(build, "cc", "main.o", "-Lto ol", "-lcudart_static")
    assert [name for name in libraries if "cudart" in name] == ["libcudart.so.12"]


def needed(build, *command, output="a.out"):
    result = build(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return re.findall(r"\(NEEDED\).*\[(.*)\]", build("readelf", "-d", output).stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-lcudart_static"],
        ["-l:libcudart_static.a"],
        ["-Wl,-l,cudart_static"],
        ["-Wl,--library=cudart_static"],
        ["to ol/libcudart_static.a"],
        ["-Wl,-Bstatic", "-lcudart_static", "-Wl,-Bdynamic"],
        ["-shared", "-lcudart_static"],
        ["-Wl,@outer.rsp"],
        ["@inner.rsp"],
        ["-fuse-ld=bfd", "-lcudart_static"],
        ["-fuse-ld=gold", "-lcudart_static"],
        ["-fuse-ld=lld", "-lcudart_static"],
    ],
    ids=" ".join,
)
def test_each_way_to_ask_for_the_static_runtime(workshop, build, arguments):
    linker = arguments[0].replace("-fuse-ld=", "ld.")
    if linker.startswith("ld.") and not shutil.which(linker):
        pytest.skip(f"{linker} is not installed")
    (workshop.dir / "outer.rsp").write_text("'-L' a\\ b\r\n@inner.rsp -lm")
    (workshop.dir / "inner.rsp").write_text('"to ol"/libcudart_static.a\n')
    assert "libcudart.so.13" in needed(build, "cc", "main.o", "-Lto ol", *arguments)


@pytest.mark.parametrize(
    ("argument", "name"),
    [
        ("-lcublas_static", "cublas"),
        ("-l:libcublasLt_static.a", "cublasLt"),
        ("to ol/libcufft_static_nocallback.a", "cufft"),
        ("-lcudnn_graph_static", "cudnn_graph"),
    ],
)
def test_static_math_libraries(workshop, build, argument, name):
    link = f"-Wl,-soname,lib{name}.so.1"
    succeed("cc", "-shared", "runtime.o", link, "-o", f"to ol/lib{name}.so", cwd=workshop.dir)
    assert f"lib{name}.so.1" in needed(build, "cc", "main.o", "-Lto ol", argument)


def test_other_links_are_what_they_would_be_without_vgpu(workshop, build):
    for arguments in [["runtime.o"], ["-r", "to ol/libcudart_static.a"]]:
        assert build("cc", "main.o", *arguments, "-o", "ours").returncode == 0
        succeed("cc", "main.o", *arguments, "-o", "plain", cwd=workshop.dir)
        assert (workshop.dir / "ours").read_bytes() == (workshop.dir / "plain").read_bytes()


def test_the_linkers_errors_pass_through(workshop, build):
    failed = build("cc", "main.o", "-Lto ol", "-lcudart_static", "-labsent")
    assert failed.returncode == 1
    assert "cannot find -labsent" in failed.stderr

    (workshop.dir / "loop.rsp").write_text("@loop.rsp")
    wrapper = workshop.prefix / "libexec/vgpu/linker/ld"
    assert "does one include itself?" in build(wrapper, "@loop.rsp").stderr


def test_the_driver_links_where_there_is_none(workshop, build, toolkit):
    (workshop.dir / "driver.c").write_text("#include <cuda.h>\nint main() { return cuInit(0); }")
    assert "libcuda.so.1" in needed(build, "cc", "driver.c", f"-I{toolkit}/include", "-lcuda")


def test_a_make_project_that_insists_on_the_static_runtime(workshop, build, toolkit):
    (workshop.dir / "k.cu").write_text(KERNEL)
    (workshop.dir / "Makefile").write_text(
        f"a.out: k.cu\n\t{toolkit}/bin/nvcc -c k.cu\n"
        f"\tc++ k.o -L{toolkit}/lib64 -lcudart_static -ldl -lrt -lpthread\n"
    )
    assert "libcudart.so.13" in needed(build, "make")
    assert "libcudart.so.13" in needed(build, toolkit / "bin/nvcc", "k.o")
    assert "libcudart.so.13" in needed(build, toolkit / "bin/nvcc", "-cudart=static", "k.o")


@pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")
def test_a_cmake_project(workshop, build, toolkit):
    (workshop.dir / "k.cu").write_text(KERNEL)
    (workshop.dir / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(k CUDA)\nadd_executable(k k.cu)\n"
    )
    options = [f"-DCMAKE_CUDA_COMPILER={toolkit}/bin/nvcc", "-DCMAKE_CUDA_ARCHITECTURES=90"]
    configured = build("cmake", "-B", "out", *options)
    assert configured.returncode == 0, configured.stderr
    assert "libcudart.so.13" in needed(build, "cmake", "--build", "out", output="out/k")
