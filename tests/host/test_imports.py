# SPDX-License-Identifier: MIT
"""PyTorch binds its imports as it loads, so one missing name would stop `import torch`."""

import pytest
from rig import HERE, PREFIX, succeed


@pytest.mark.usefixtures("toolkit")
def test_every_import_of_pytorch_is_exported_with_its_version():
    lines = (HERE / "torch-imports.txt").read_text().splitlines()
    imports = [line for line in lines if not line.startswith("#")]
    assert len(imports) > 600
    exports = set()
    for soname in {name.partition("@")[2] or "libcuda.so.1" for name in imports}:
        library = PREFIX / "lib/vgpu/guest" / soname
        listing = succeed("nm", "-D", "--defined-only", "--format=just-symbols", library)
        exports.update(listing.replace("@@", "@").split())
    assert [name for name in imports if name not in exports] == []
