"""Finds the tilefuzz program. In a wheel, it lies within this package."""

import os
import shutil
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def find_program() -> Path:
    """Outside a wheel, the package lies in lib/tilefuzz/python, of a build or of an installation."""
    root = PACKAGE.parent.parent.parent.parent
    beside = [root / "tilefuzz", root / "bin/tilefuzz"] if PACKAGE.match("lib/tilefuzz/python/tilefuzz") else []
    for place in [PACKAGE / "_installed/bin/tilefuzz", *beside, shutil.which("tilefuzz")]:
        if place and Path(place).is_file():
            return Path(place).resolve()
    raise FileNotFoundError("the tilefuzz program was not found: install its wheel, or put it on PATH")


def find_shim() -> Path:
    folder = find_program().parent
    return (folder.parent if folder.name == "bin" else folder) / "lib/tilefuzz/stand-ins"


def main() -> None:
    """The wheel's `tilefuzz` command. Targets run in the Python that has the wheel, unless the user has chosen one."""
    if "VIRTUAL_ENV" not in os.environ:
        os.environ.setdefault("TILEFUZZ_PYTHON", sys.executable)
    program = find_program()
    os.execv(program, [str(program), *sys.argv[1:]])
