# SPDX-License-Identifier: MIT
"""vgpu's libraries win over a program's own copies, however it finds those."""

import sys

import pytest
from rig import succeed

SONAME = "libdemo.so.13"


def build_library(path, soname, answer):
    path.parent.mkdir(exist_ok=True)
    source, versions = path.parent / "demo.c", path.parent / "demo.map"
    source.write_text(f"int answer(void) {{ return {answer}; }}")
    versions.write_text(f"{SONAME} {{ global: answer; }};")
    link = f"-Wl,-soname,{soname},--version-script=demo.map"
    succeed("cc", "-shared", "-fPIC", source, link, "-o", path, cwd=path.parent)
    return path


@pytest.fixture
def rig(rig):
    build_library(rig.guest_dir / SONAME, SONAME, answer=1)
    return rig


def load(rig, *paths):
    script = "import ctypes, sys; print([ctypes.CDLL(p).answer() for p in sys.argv[1:]][-1])"
    result = rig.run("run", "--socket=x", sys.executable, "-ISc", script, *paths)
    assert result.stderr == ""
    return int(result.stdout)


@pytest.mark.parametrize("tags", ["--disable-new-dtags", "--enable-new-dtags"])
@pytest.mark.parametrize("soname", [SONAME, "libdemo-1a2b3c4d.so.13.0.96"])
def test_against_rpath_and_runpath(rig, tags, soname):
    theirs = build_library(rig.dir / "theirs" / soname, soname, answer=2)
    (rig.dir / "main.c").write_text("int answer(void); int main(void) { return answer(); }")
    link = f"-Wl,{tags},-rpath,{theirs.parent}"
    succeed("cc", "main.c", theirs, link, "-o", "main", cwd=rig.dir)

    assert rig.run("run", "--socket=x", "/usr/bin/env", "-i", rig.dir / "main").returncode == 2
    for prefix in [[], ["/usr/bin/env", "-u", "LD_LIBRARY_PATH"]]:
        assert rig.run("run", "--socket=x", *prefix, rig.dir / "main").returncode == 1


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        (SONAME, 1),
        ("libdemo.so.13.0.96", 1),
        ("libdemo.1a2b3c4d.so.13", 1),
        ("libdemo.so.12", 2),
        ("libdemo.so.130", 2),
        ("libdemo-extra.so.13", 2),
        ("libdemos.so.13", 2),
    ],
)
def test_against_a_full_path(rig, name, answer):
    assert load(rig, build_library(rig.dir / "theirs" / name, name, answer=2)) == answer


def test_a_renamed_copy_that_is_needed_after_ours_has_loaded(rig):
    name = "libdemo-1a2b3c4d.so.13"
    theirs = build_library(rig.dir / "theirs" / name, name, answer=2)
    (rig.dir / "plugin.c").write_text("int answer(void); int use(void) { return answer(); }")
    link = f"-Wl,-rpath,{theirs.parent}"
    succeed("cc", "-shared", "-fPIC", "plugin.c", theirs, link, "-o", "plugin.so", cwd=rig.dir)
    assert load(rig, SONAME, rig.dir / "plugin.so") == 1


@pytest.mark.parametrize(
    ("size", "tunables"), [(4000, ""), (800_000, "glibc.rtld.optional_static_tls=1048576")]
)
def test_libraries_with_static_tls_still_load(rig, size, tunables):
    (rig.dir / "tls.c").write_text(f"__thread char b[{size}]; int get(void) {{ return b[1]; }}")
    (rig.dir / "main.c").write_text("int get(void); int main(void) { return get(); }")
    library = rig.dir / "libtls.so"
    succeed(
        "cc", "-shared", "-fPIC", "-ftls-model=initial-exec", "tls.c", "-o", library, cwd=rig.dir
    )
    succeed("cc", "main.c", library, "-o", "main", cwd=rig.dir)
    result = rig.run("run", "--socket=x", rig.dir / "main", GLIBC_TUNABLES=tunables)
    assert (result.returncode, result.stderr) == (0, "")


def test_it_hooks_no_calls(rig):
    listing = succeed("nm", "-Dj", "--defined-only", rig.guest_dir / "libvgpu-audit.so")
    assert listing.split() == ["la_objsearch", "la_version"]
