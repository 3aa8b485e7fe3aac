# SPDX-License-Identifier: MIT
"""Given INCLUDE and OUTPUT, writes a forwarder to libcudnn.so.9 for each function of cuDNN."""

import sys
from collections.abc import Iterator
from pathlib import Path

from .code import block, render
from .headers import read_headers


def forwarders(include: str) -> Iterator[str]:
    yield from ("#include <cudnn.h>", "#include <dlfcn.h>")
    for name, function in read_headers(["cudnn.h"], [f"-I{include}"]).functions.items():
        if name.startswith("cudnn"):
            call = f"whole_({function.arguments()});"
            # The linker cannot import a name that the library defines too, whatever its version.
            body = [
                f"static __typeof__({name}) *_Atomic whole_;",
                f'if (!whole_) whole_ = dlvsym(RTLD_DEFAULT, "{name}", "libcudnn.so.9");',
                call if function.result.shape == "void" else f"return {call}",
            ]
            yield from block(function.prototype(), body)


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(render(forwarders(sys.argv[1])), encoding="utf-8")
