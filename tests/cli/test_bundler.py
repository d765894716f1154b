"""HIP host code needs clang-offload-bundler, which Debian packages apart from clang."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import find_clang

BUNDLER = "clang-offload-bundler"
TARGET = """
def declare(t):
    t.archs("gfx942")
    t.host_code()

def build(b):
    b.source("host.hip", 'extern "C" int enter(const void*, const char**) { return 0; }')

def run(r):
    r.call("enter", b"")
"""


@pytest.fixture
def no_bundler(tmp_path):
    """An environment whose clang is the real one, in a copy of its folder that lacks the bundler."""
    real = Path(shutil.which(find_clang())).resolve()
    folder = tmp_path / "llvm/bin"
    folder.mkdir(parents=True)
    (folder.parent / "lib").symlink_to(real.parents[1] / "lib")
    shutil.copy(real, folder / "clang++")  # clang looks beside the file that a link leads to.
    for program in real.parent.iterdir():
        if program.name not in ("clang++", BUNDLER):
            (folder / program.name).symlink_to(program)
    path = [entry for entry in os.get_exec_path() if not (Path(entry) / BUNDLER).exists()]
    return {"TILEFUZZ_CLANG": str(folder / "clang++"), "PATH": os.pathsep.join(path)}


def line_about(name, doctor):
    (line,) = [line for line in doctor.stdout.splitlines() if line.split()[1:2] == [name]]
    return line.split()


def test_doctor_names_the_bundler(tilefuzz, no_bundler):
    state, _, path = line_about("bundler", tilefuzz("doctor"))
    assert (state, Path(path).name) == ("found", BUNDLER)

    doctor = tilefuzz("doctor", env=no_bundler)
    assert (doctor.code, line_about("clang", doctor)[0]) == (0, "found")
    words = line_about("bundler", doctor)
    assert (words[0], BUNDLER + "," in words) == ("missing", True)
    assert words[-1] == find_clang().replace("clang++", "clang-tools")


def test_host_code_with_no_bundler_is_no_finding(tilefuzz, no_bundler, tmp_path, write_case):
    (tmp_path / "target.py").write_text(TARGET)
    fuzz = ["fuzz", "target.py", "--device", "emu:gfx942", "--cases", 2]
    for command in (fuzz, [*fuzz, "--compile-only"], ["replay", write_case("target.py", d_type="f16")]):
        run = tilefuzz(*command, env=no_bundler)
        assert run.code == 3, run.stdout + run.stderr
        assert f"has no {BUNDLER}, which HIP host code needs: install clang-tools-" in run.stdout + run.stderr
        assert "compile-error" not in run.stdout


def test_device_code_needs_no_bundler(tilefuzz, no_bundler, tmp_path):
    env = no_bundler | {"TILEFUZZ_CACHE": str(tmp_path / "empty cache")}
    run = tilefuzz("fuzz", "wmma", "--compile-only", "--device", "emu:gfx1100", "--cases", 1, "--seed", 1, env=env)
    assert (run.code, run.summary["targets"][0]["code"]["instruction_found"] > 0) == (0, True)
