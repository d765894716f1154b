"""Several configs of host code in one compile."""

import os
import shutil

import pytest
from conftest import ROOT

GIBIBYTES_A_CORE = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30 / len(os.sched_getaffinity(0))


@pytest.fixture
def counting_nvcc(tmp_path):
    """The variables for a cold cache, and an nvcc that notes how many configs each compile has."""
    nvcc = shutil.which("nvcc")
    if nvcc is None or GIBIBYTES_A_CORE < 7:
        pytest.skip("it needs nvcc, and the memory for a family of five")
    wrapper = tmp_path / "cuda/bin/nvcc"
    wrapper.parent.mkdir(parents=True)
    count = f"[ -f gemm.cu ] && grep -c '#include \"' gemm.cu >> '{tmp_path}/compiles'"
    wrapper.write_text(f"#!/bin/sh\n{count}\nexec '{nvcc}' \"$@\"\n")
    wrapper.chmod(0o755)
    return {"CUDA_HOME": str(tmp_path / "cuda"), "TILEFUZZ_CACHE": str(tmp_path / "cache")}


def test_each_config_of_a_family_has_its_own_verdict(tilefuzz, tmp_path, counting_nvcc):
    command = ["fuzz", ROOT / "tests/targets/family.py", "--device=emu:sm_80", "--cases=600", "--seed=1", "--jobs=1"]
    run = tilefuzz(*command, env=counting_nvcc)
    found = {finding["kind"]: finding for finding in run.findings}
    (target,) = run.summary["targets"]
    assert {kind: found[kind]["signature"]["conditions"] for kind in found} == {
        "mismatch": ["unroll == 5"],
        "compile-error": ["unroll == 4"],  # It claims an instruction that only another of its family holds.
    }
    assert target["values"]["unroll"]["3"]["cases"] == 0 < target["values"]["unroll"]["2"]["cases"]
    assert "three is too odd" in run.stdout
    assert list(target["coverage"]["kernels"]) == ["config::gemm(config::Call)"]
    compiles = (tmp_path / "compiles").read_text().split()
    first, again = [int(count) for count in compiles if count != "0"]  # A compile of one includes none.
    assert first - 1 == again >= 3

    replay = tilefuzz("replay", run.out / found["mismatch"]["case"], env=counting_nvcc)
    assert (replay.code, (tmp_path / "compiles").read_text().split()) == (1, compiles)


def test_a_missing_header_is_no_refusal_and_is_not_remembered(tilefuzz, tmp_path, counting_nvcc):
    text = (ROOT / "tests/targets/family.py").read_text().replace("static assertion failed", "error")
    (tmp_path / "target.py").write_text(text.replace("SOURCE)", "'#include <absent.h>\\n' + SOURCE)"))
    command = ["fuzz", "target.py", "--device=emu:sm_80", "--set=unroll=1", "--jobs=1"]
    run = tilefuzz(*command, "--time=1h", env=counting_nvcc)
    assert (run.code, run.summary["targets"][0]["refused"]) == (3, 0)
    assert "a header is missing" in run.stderr and "absent.h" in run.stderr
    (tmp_path / "absent.h").touch()
    assert tilefuzz(*command, "--cases=16", env=counting_nvcc | {"CPATH": str(tmp_path)}).code == 0
