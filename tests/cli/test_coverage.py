"""The lines and kernels that a campaign ran."""

import json
import shutil

import pytest

STORE = "  if (row < m && col < n) d[row * n + col] = sum;\n"
# The second line runs only for one K, and the fourth never.
BRANCHES = """  if (k == 77 && row < m && col < n)
    reinterpret_cast<volatile float*>(d)[row * n + col] = 0;
  if (k < 0)
    *reinterpret_cast<volatile float*>(d) = 1;
"""
RARE, NEVER = 19, 21


@pytest.fixture
def branched(tilefuzz, edit):
    edit("hip_gemm.hip", STORE, BRANCHES + STORE)

    def campaign(k, *arguments):
        pins = ["--set", f"k={k}", "--set", "m=1..40", "--set", "n=1..40", "--set", "tile=8"]
        run = tilefuzz("fuzz", "hip_gemm.cpp", "--device=emu:gfx942", "--cases=20", "--seed=1", *pins, *arguments)
        assert run.code == 0, run.stdout + run.stderr
        return run

    return campaign


def file_of(run, name):
    (file,) = [each for each in run.summary["targets"][0]["coverage"]["files"] if each["path"].endswith(name)]
    return file


def test_a_branch_that_no_case_takes_is_named(branched, tmp_path):
    run = branched(20)
    file = file_of(run, "hip_gemm.hip")
    assert (file["path"], file["never_ran"]) == (str(tmp_path / "hip_gemm.hip"), [RARE, NEVER])
    assert {12, 13, 15, 22} <= set(file["ran"])
    sentence = f"2 source lines that never ran: hip_gemm.hip:{RARE} and hip_gemm.hip:{NEVER}"
    assert sentence in run.stdout
    assert sentence in (run.out / "summary.md").read_text().replace("\\", "")
    (record,) = [each for each in (run.out / "coverage.lcov").read_text().split("TN:") if file["path"] in each]
    assert f"DA:{NEVER},0\nDA:22,1\n" in record
    assert f"LF:{len(file['ran']) + 2}\nLH:{len(file['ran'])}\n" in record

    coverage = run.summary["targets"][0]["coverage"]
    assert list(coverage["kernels"]) == ["gemm"]
    assert coverage["kernels"]["gemm"] >= 20  # A proof may take further launches.
    assert coverage["growth"][-1]["lines"] == sum(len(each["ran"]) for each in coverage["files"])


def test_a_merge_joins_the_lines_and_needs_no_target(branched, tilefuzz, tmp_path):
    runs = [branched(20), branched(77)]
    text = (tmp_path / "hip_gemm.hip").read_text()
    (tmp_path / "hip_gemm.hip").unlink()
    merged = tilefuzz("merge", *[run.out for run in runs])
    file = file_of(merged, "hip_gemm.hip")
    assert file["never_ran"] == [NEVER]
    assert (merged.out / f"sources/{file['hash']}-hip_gemm.hip").read_text() == text
    first, second, both = [run.summary["targets"][0]["coverage"]["kernels"]["gemm"] for run in (*runs, merged)]
    assert both == first + second

    shutil.rmtree(runs[0].out / "sources")
    assert tilefuzz("merge", runs[0].out).code == 0


def test_an_edited_file_is_another_file(branched, tilefuzz, edit):
    before = branched(20)
    edit("hip_gemm.hip", "  float sum = 0;\n", "\n  float sum = 0;\n")
    files = tilefuzz("merge", before.out, branched(20).out).summary["targets"][0]["coverage"]["files"]
    never_ran = [each["never_ran"] for each in files if each["path"].endswith("hip_gemm.hip")]
    assert never_ran == [[RARE, NEVER], [RARE + 1, NEVER + 1]]


def test_a_summary_cannot_name_a_copy_elsewhere(branched, tilefuzz):
    run = branched(20)
    summary = run.summary
    summary["targets"][0]["coverage"]["files"][0]["hash"] = "../../x"
    (run.out / "summary.json").write_text(json.dumps(summary))
    tilefuzz("merge", run.out).assert_error(2, "hash", "hexadecimal")


@pytest.mark.parametrize("arch", ["gfx942", "sm_90a"])
def test_a_triton_kernel(tilefuzz, edit, arch):
    edit("triton_gemm.py", "    tl.store(d + rows", "    if m == 99:\n        tl.store(d, 1.0)\n    tl.store(d + rows")
    pins = [f"--set={key}=33" for key in "mnk"] + [f"--set=tile_{axis}=16" for axis in "mnk"]
    run = tilefuzz("fuzz", "triton_gemm.py", f"--device=emu:{arch}", "--cases=3", "--seed=1", "--jobs=1", *pins)
    file = file_of(run, "triton_gemm.py")
    assert file["never_ran"] == [23]
    assert {19, 20, 21, 24} <= set(file["ran"])
