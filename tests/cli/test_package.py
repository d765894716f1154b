"""The tarball, away from the checkout."""

import re
import subprocess
import tarfile

from conftest import BUILD, ROOT


def test_the_package_finds_and_replays_a_fault(tilefuzz, tmp_path):
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path], check=True)
    (package,) = tmp_path.glob("tilefuzz-*.tar.gz")
    with tarfile.open(package) as archive:
        archive.extractall(tmp_path / "un packed")
    (root,) = (tmp_path / "un packed").iterdir()
    program = root / "bin/tilefuzz"
    version = re.fullmatch(r"tilefuzz (\d+\.\d+\.\d+)\n", tilefuzz("--version", program=program).stdout)[1]
    assert version in package.name
    assert "Apache License" in (root / "share/doc/tilefuzz/LICENSE").read_text()
    content = program.read_bytes()
    assert [folder for folder in ROOT.iterdir() if folder.is_dir() and f"{folder}/".encode() in content] == []

    arguments = ["wmma-mmq", "--device", "emu:gfx1201", "--fault", "rdna3-rows-on-rdna4", "--max-findings", 1]
    run = tilefuzz("fuzz", *arguments, "--seed", 1, program=program)
    assert tilefuzz("replay", run.case_path(), program=program).code == run.code == 1
    example = root / "share/doc/tilefuzz/examples/function_gemm.py"
    assert tilefuzz("fuzz", example, "--cases", 20, "--jobs", 1, program=program).code == 0
