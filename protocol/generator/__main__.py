# SPDX-License-Identifier: MIT
"""python3 -m generator [-I DIR]... API OUTPUT...: each output's name says what it holds."""

import argparse
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from . import exports, guest, host, library
from .code import render
from .headers import GeneratorError
from .model import Api, load_api


def _emitters(api: Api, include: Path) -> dict[str, Callable[[Api], Iterable[str]]]:
    is_library = bool(api.annotations.soname)
    export = library.exports if api.annotations.errors else exports.source
    return {
        "-remote.h": guest.header,
        "-remote.c": library.source if is_library else guest.source,
        "-dispatch.h": host.header,
        "-dispatch.c": host.source,
        "-exports.c": partial(export, include=include),
        ".map": library.version_script,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-I", dest="includes", action="append", default=[], type=Path)
    parser.add_argument("api", type=Path)
    parser.add_argument("outputs", nargs="+", type=Path)
    args = parser.parse_args()
    try:
        api = load_api(args.api, [f"-I{folder}" for folder in args.includes])
    except GeneratorError as error:
        sys.exit(str(error))
    for output in args.outputs:
        emit = _emitters(api, args.includes[-1])[output.name.removeprefix(api.module)]
        output.write_text(render(emit(api)), encoding="utf-8")


if __name__ == "__main__":
    main()
