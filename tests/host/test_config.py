# SPDX-License-Identifier: MIT
"""Tenants from the command line and the configuration file."""

import os
import stat

import pytest
from rig import PREFIX, run

HEADER = "[vgpu]\nversion = 1\n"
CLEAN = f"""{HEADER}
[tenant alice]
mode = concurrent
socket-owner = root
socket-group = 36

[tenant Bob]
socket-permissions = 0604
socket-group = root
"""
LISTING = (
    "alice: concurrent, socket of 0:36 with permissions 0660\n"
    f"Bob: isolated, socket of {os.geteuid()}:0 with permissions 0604\n"
)


def check(*arguments):
    return run(PREFIX / "bin/vgpud", "--check", *arguments)


@pytest.fixture
def check_text(tmp_path):
    def check_file(text, *arguments, encoding="utf-8"):
        (tmp_path / "v.conf").write_bytes(text.encode(encoding))
        return check("--config", tmp_path / "v.conf", *arguments)

    return check_file


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("\n", " \t\n\n  ").replace(" = ", "="),
        "; tenants\n" + CLEAN.replace("\n", "  # why\n"),
        CLEAN.replace("mode = concurrent", 'Mode = "Concurrent"').replace("socket-", "SOCKET_"),
        CLEAN.replace("[tenant alice]", '[ Tenant "alice" ]').replace("0604", "604"),
    ],
)
def test_files_as_people_save_them(check_text, text):
    assert check_text(text).stdout == LISTING


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "must start with"),
        ("[tenant a]\n", 1, "must start with"),
        ("\n[vgpu]\nversion = 2\n", 3, "version is '2', and this vgpud reads version 1"),
        (HEADER + "[tenants]\n", 3, "write [tenant NAME]"),
        (HEADER + "[vgpu]\n", 3, "does not belong here"),
        (HEADER + "[tenant a\n", 3, "does not end with ']'"),
        (HEADER + "[tenant]\n", 3, "'' cannot name a tenant"),
        (HEADER + "[tenant a/b]\n", 3, "'a/b' cannot name a tenant"),
        (HEADER + "[tenant ..]\n", 3, "cannot name a tenant"),
        (HEADER + "[tenant a]\n[tenant a]\n", 4, "defined twice"),
        (HEADER + "[tenant a]\r\n\r\nmode = fast\r\n", 5, "'fast' is not a mode"),
        (HEADER + "[tenant a]\nmode = isolated\nMODE = concurrent\n", 5, "set twice"),
        (HEADER + "[tenant a]\nmood = x\n", 4, "'mood' is not a key of this section, which has: m"),
        (HEADER + "[tenant a]\nmode: isolated\n", 4, "write KEY = VALUE"),
        (HEADER + "[tenant a]\nsocket-owner = no-such-user\n", 4, "no user 'no-such-user'"),
        (HEADER + "[tenant a]\nsocket-group = -1\n", 4, "no group '-1'"),
        (HEADER + "[tenant a]\nsocket-permissions = 4777\n", 4, "like 0660"),
        (HEADER + "[tenant a]\nmode = \x1b[2J\n", 4, "'\\x1b[2J' is not a mode"),
        (HEADER + "".join(f"[tenant t{i}]\n" for i in range(1025)), 1027, "at most 1024 tenants"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_errors_name_the_file_the_line_and_the_cause(check_text, text, line, cause):
    result = check_text(text)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"v.conf:{line}: " in result.stderr
    assert cause in result.stderr


def test_files_that_cannot_be_read(check_text, tmp_path):
    assert "save it as UTF-8" in check_text(CLEAN, encoding="utf-16").stderr
    assert "limit of 1 MiB" in check("--config=/dev/zero").stderr
    assert "Is a directory" in check("--config", tmp_path).stderr
    assert "absent: No such file" in check("--config", tmp_path / "absent").stderr


def test_tenants_on_the_command_line(check_text):
    assert check().stdout.startswith("default: isolated, ")
    lines = check("--tenant=a", "--tenant=b:concurrent").stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == ["a: isolated", "b: concurrent"]
    assert "--tenant a:x: 'x' is not a mode" in check("--tenant=a:x").stderr
    assert "defined twice" in check_text(CLEAN, "--tenant=alice").stderr


def test_sockets_get_their_owners_and_permissions(rig):
    group = 36 if os.geteuid() == 0 else os.getegid()
    (rig.dir / "v.conf").write_text(f"{HEADER}[tenant a]\nsocket-group = {group}\n[tenant b]\n")
    rig.start("--config", rig.dir / "v.conf")
    shared, private = ((rig.runtime_dir / name).stat() for name in ["a.sock", "b.sock"])
    assert (stat.S_IMODE(shared.st_mode), shared.st_gid) == (0o660, group)
    assert stat.S_IMODE(private.st_mode) == 0o600
