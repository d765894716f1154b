"""Each folder includes only what docs/architecture.md allows it."""

import re
from pathlib import Path

import pytest
from conftest import ROOT

PUBLIC = "harness/include"
# A folder may use those before it.
LAYERS = [
    "base",
    *(f"reference/{name}" for name in ("problem", "inputs", "verdict")),
    "emulator",
    *(f"emulator/{name}" for name in ("checks", "amdgpu", "ptx", "runtime")),
    PUBLIC,
    *(f"harness/{name}" for name in ("model", "space", "target", "compile", "device", "executor", "run")),
    "kernels",
    *(f"fuzz/{name}" for name in ("search", "triage", "diagnosis", "measure", "campaign")),
    "reports",
    "python",
    "cli",
]
# Some may use less.
ONLY = {
    "emulator/ptx": ("base", "reference/problem", "emulator", "emulator/checks"),
    PUBLIC: (),
    "kernels": (PUBLIC,),
    "reports": ("base", "reference/problem", "reference/inputs", "harness/model"),
}
SOURCES = {".cpp", ".h", ".hpp", ".cu", ".hip"}


def layer_of(path):
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default=None)


def may_use(user, used):
    if user == used:
        return True
    if user in ONLY:
        return used in ONLY[user]
    if user.startswith("fuzz") and used.startswith("emulator"):
        return False
    return LAYERS.index(used) < LAYERS.index(user)


def includes_of(file):
    """The files of this project that it includes, from the root."""
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', file.read_text(), re.MULTILINE):
        places = [folder / name for folder in (file.parent, ROOT, ROOT / PUBLIC)]
        yield from [place.resolve().relative_to(ROOT).as_posix() for place in places if place.is_file()][:1]


def test_each_folder_uses_only_those_before_it():
    tops = {Path(layer).parts[0] for layer in LAYERS}
    files = [file for top in tops for file in (ROOT / top).rglob("*") if file.suffix in SOURCES]
    assert len(files) > 300
    wrong = []
    for file in files:
        name = file.relative_to(ROOT).as_posix()
        assert layer_of(name), f"{name} lies in no folder of the layout"
        wrong += [
            f"{name} includes {used}" for used in includes_of(file) if not may_use(layer_of(name), layer_of(used))
        ]
    assert wrong == []


@pytest.mark.parametrize("layer", LAYERS)
def test_the_manual_names_each_folder(layer):
    assert (ROOT / layer).is_dir()
    assert f"`{layer}/`" in (ROOT / "docs/architecture.md").read_text()
