# SPDX-License-Identifier: MIT
"""What the generator makes of annotations, and what it refuses."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from generator import exports
from generator.headers import GeneratorError
from generator.model import load_api

ROOT = Path(__file__).parents[2]
HEADER = """
typedef int status;
typedef struct thing *thing;
typedef struct { int tag; union { thing held; long number; } as; } choice;
typedef struct { const int *list; } indirect;
status tySend(thing owner, const float *values, int count);
status tySendS(const float *alpha, float *const rows[]);
status tySendD(const double *alpha, double *const rows[]);
status tyRaw(void *bytes);
status tyRead(int *value);
status tyChoose(const choice *given);
status tyFollow(const indirect *given);
"""
START = "module toy 9\ninclude toy.h\nstatus status\nhandle thing 1\n"


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        (tmp_path / "toy.h").write_text(HEADER)
        (tmp_path / "toy.api").write_bytes((START + text).encode())
        return load_api(tmp_path / "toy.api", [f"-I{tmp_path}"])

    return load_text


def test_roles_follow_from_types_and_lines(load):
    (command,) = load("7 tySend post  # a comment\r\n\r\n    values=in[count]\r\n").commands
    assert command.number == 7
    assert [(p.role, p.count) for p in command.params] == [
        ("handle", "1"),
        ("in", "count"),
        ("value", "1"),
    ]


def test_a_family_is_numbered_in_order_and_takes_the_usual_roles(load):
    commands = load("params alpha=any_in *=value\n20 tySend{S,D} learn").commands
    assert [(c.number, c.name) for c in commands] == [(20, "tySendS"), (21, "tySendD")]
    alpha, rows = commands[1].params
    assert (alpha.role, alpha.anywhere, alpha.element, rows.role) == ("in", True, "double", "value")


def test_a_handle_in_a_union_is_translated_under_its_condition(load):
    (command,) = load("struct choice as.held=handle?tag==1\n1 tyChoose").commands
    (site,) = command.params[0].sites
    assert (site.path, site.guard("it")) == (".as.held", "if (it.tag==1) ")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1 tyMissing", "toy.api:5: tyMissing: is not in the headers"),
        ("1 tyRaw", "toy.api:5: tyRaw: bytes: needs a role"),
        ("1 tyRead nothing=in", "has no parameter nothing"),
        ("1 tyRead value=sideways", "value=sideways is neither a flag nor NAME=ROLE"),
        ("1 tyRead post", "has outputs, so it cannot be posted"),
        ("1 tyRead value=new", "value: is not a handle"),
        ("1 tyChoose", "as.held needs a rule"),
        ("1 tyFollow", "list needs a rule"),
        ("1 tyRead\n1 tySend", "toy.api:6: tySend has the number of tyRead"),
        ("1 tyRead\n2 tyRead", "toy.api:5 already"),
        ("frobnicate now", "is not a directive or a call"),
    ],
)
def test_what_could_not_be_forwarded_safely_is_refused(load, text, complaint):
    with pytest.raises(GeneratorError, match=re.escape(complaint)):
        load(text)


def test_each_entry_point_has_the_type_that_nvidia_gives_its_version():
    include = Path(os.environ["VGPU_TOOLKIT"]) / "include"
    if not (include / "cuda.h").exists():
        pytest.skip("the CUDA toolkit is not installed")
    api = load_api(ROOT / "protocol/api/cuda.api", [f"-I{ROOT}", f"-I{include}"])
    types = set(re.findall(r"\*\s*(PFN_\w+)\)", (include / "cudaTypedefs.h").read_text()))
    symbols = {
        f"PFN_{name}_v{version}{symbol[-5:] if per_thread else ''}": symbol
        for name, version, per_thread, symbol in exports.entry_points(api, include)
    }
    assert len(types) > 500
    checks = [
        f'_Static_assert(__builtin_types_compatible_p({t}, __typeof__(&{symbols[t]})), "{t}");'
        for t in sorted(types)
    ]
    source = "\n".join([*api.preamble(), "#include <cudaTypedefs.h>", *checks])
    command = ["cc", "-fsyntax-only", "-w", f"-I{ROOT}", f"-I{include}", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
