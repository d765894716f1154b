"""Cases that the GPU makes and checks. The runtime shim plays the GPU."""

import re

import pytest
from conftest import PROGRAM, TORCH_PYTHON, needs_torch, run_reproducer

SEEDED = {"inputs": {"version": 2, "seed": 5}}
STORE = "if (row < m && col < n) d[row * n + col] = sum;"

# It fails with a digest of all that it is given.
DIGEST_TARGET = """
import hashlib, tilefuzz

def declare(t):
    t.archs("gfx942")
    for key, value in PROBLEM.items():
        t.choice(key, [value])

def matmul(a: tilefuzz.Tensor, b, c, out, b_scale, b_zero, bias, settings):
    tensors = [a, b, c, b_scale, b_zero, bias, out]
    raise ValueError("digest " + hashlib.md5(b"".join(x.host_bytes() for x in tensors)).hexdigest())
"""


@pytest.fixture
def on_gpu(tilefuzz, tmp_path):
    """Gives the run, whose `out` is that of the inner command."""

    def run(command, *arguments, arch="gfx942", **options):
        device = "--device=hip" if arch.startswith("gfx") else "--device=cuda"
        inner = [PROGRAM, command, *arguments, device, "--out", tmp_path / "out"]
        done = tilefuzz("emulate", f"--device=emu:{arch}", "--", *inner, **options)
        done.out = tmp_path / "out"
        return done

    return run


@pytest.fixture
def large_case(edit, write_case):
    def write(store=STORE, **problem):
        edit("hip_gemm.hip", STORE, store)
        problem = {"m": 600, "n": 500, "k": 5, "a_type": "f32"} | problem
        return write_case("hip_gemm.cpp", config={"tile": 16}, top=SEEDED, **problem)

    return write


@pytest.mark.parametrize(("target", "arch"), [("mma", "sm_80"), ("mfma", "gfx942")])
def test_right_kernels_pass(on_gpu, target, arch):
    sizes = ["--set=m=500..560", "--set=n=500..560", "--set=k=1..70", "--set=batch=1", "--set=shapes=even"]
    run = on_gpu("fuzz", target, *sizes, "--cases=6", "--seed=1", "--jobs=1", arch=arch)
    (summary,) = run.summary["targets"]
    assert (run.code, summary["cases"], summary["outputs"]["unchecked"]) == (0, 6, 0), run.stdout
    assert summary["sizes"]["large"]["cases"] == 6


@pytest.mark.parametrize(
    ("store", "kind", "words"),
    [
        (f"if (row == 599 && col == 7) sum += 1; {STORE}", "mismatch", "1 of D's 600 rows differs"),
        (f"if (row == 9 && col > 490) return; {STORE}", "unwritten", "one is D[9][491]"),
        (f"if (row == 9 && col == 0) sum = d[9 * n] != d[9 * n] ? d[9 * n] : -2; {STORE}", "mismatch", "1 of D's 600"),
        (f"if (row + col == 0) d[-3] = 9; {STORE}", "out-of-bounds", "at offset -12 of D"),
    ],
)
def test_each_kind_of_failure(on_gpu, large_case, store, kind, words):
    run = on_gpu("replay", large_case(store))
    assert [finding["kind"] for finding in run.findings] == [kind]
    assert words in run.stdout, run.stdout
    assert "too imprecise" not in run.stdout


def test_a_long_sum_is_proven_wrong_in_a_slice(on_gpu, large_case, edit):
    edit("hip_gemm.hip", "row < m && start + x < k ?", "row < m && start + x < k && start + x != 4000 ?")
    run = on_gpu("replay", large_case(m=24, n=24, k=6000))
    assert run.findings[0]["kind"] == "mismatch"
    assert "with A zero outside" in run.stdout


def test_the_reproducer_makes_its_own_inputs(on_gpu, tilefuzz, large_case):
    slip = "if (row * n > 290000) sum = 0;"
    run = on_gpu("replay", large_case(f"{slip} {STORE}"))
    reproducer = run.out / run.findings[0]["reproducer"]
    assert reproducer.stat().st_size < 40_000
    failed = run_reproducer(tilefuzz, reproducer, "gfx942")
    assert (failed.code, "D[581]" in failed.stdout) == (1, True), failed.stdout + failed.stderr
    reproducer.write_text(reproducer.read_text().replace(slip, ""))
    assert run_reproducer(tilefuzz, reproducer, "gfx942").code == 0


@needs_torch
@pytest.mark.parametrize(("b_type", "b_zero"), [("u4", "integer"), ("u5", "offset")])
def test_a_python_reproducer_makes_the_same_bytes(on_gpu, tilefuzz, write_case, tmp_path, b_type, b_zero):
    problem = {
        "m": 301,
        "n": 403,
        "k": 333,
        "a_type": "bf16",
        "b_type": b_type,
        "d_type": "f32",
        "a_pad": 3,
        "b_pad": 1,
    }
    problem |= {"b_scale": "1x32", "b_zero": b_zero, "c": "separate", "c_layout": "col", "beta": 1, "bias": "col"}
    (tmp_path / "digest.py").write_text(f"PROBLEM = {problem}\n{DIGEST_TARGET}")
    run = on_gpu("replay", write_case("digest.py", top=SEEDED, **problem))
    digest = re.search(r"digest \w{32}", run.stdout)
    reproducer = run.out / run.findings[0]["reproducer"]
    assert "def generate(" in reproducer.read_text()
    assert digest[0] in tilefuzz("emulate", "--device=emu:gfx942", "--", TORCH_PYTHON, reproducer).stderr


def test_the_diagnosis_says_where_a_large_case_goes_wrong(planted):
    declare = "t.choice('m', [700]); t.choice('n', [600]); t.define('tile_m', 64); t.define('tile_n', 64)"
    run = planted("--cases", 2, declare=declare, wrong="numpy.arange(m)[:, None] >= 640")
    assert run.code == 1, run.stderr
    assert run.findings[0]["diagnosis"]["rule"] == [
        "Of D's rows 0 to 699, all of rows 640 to 699 differ from the exact result.",
        "In row 640, that is all of columns 0 to 599.",
        "D[640][0] is in tile 100 of 110, counting from 0 and along the rows.",
    ]


def test_what_no_device_can_hold_is_refused(tilefuzz, on_gpu, large_case, write_case):
    run = on_gpu("replay", large_case(m=50_000, n=50_000))
    assert run.code == 3
    assert "its operands take 9.3 GiB, and the GPU has 8.0" in run.stdout
    assert "only a GPU takes more" in tilefuzz("replay", "case.json").stdout
    tilefuzz("replay", write_case(m=16384, n=16384, k=16384)).assert_error(2, "Only a GPU takes more")
    tilefuzz("replay", write_case(m=1 << 20, n=1 << 20, top=SEEDED)).assert_error(2, "or on a GPU 2^36")


def test_a_campaign_shares_its_time_between_sizes(planted):
    run = planted("--cases", 3000, declare="[t.range(axis, 1, 1 << 20) for axis in 'mnk']")
    assert run.code == 0, run.stderr
    sizes = run.summary["targets"][0]["sizes"]
    assert all(sizes[band]["cases"] > 0 for band in ("small", "middling", "large"))
    assert "cases of over 132 tiles of 128 x 128" in run.stdout


@pytest.mark.parametrize(
    ("declaration", "jobs", "executors"), [("pass", 4, 1), ("t.host_bound(3)", 2, 2), ("t.host_bound(3)", 4, 2)]
)
def test_a_host_bound_target_has_several_executors(on_gpu, tmp_path, declaration, jobs, executors):
    """One for each worker, as far as the emulated GPU's 8 GiB allow."""
    (tmp_path / "idle.py").write_text(
        f"import os, pathlib, tilefuzz\ndef declare(t):\n    t.archs('gfx942')\n    {declaration}\n"
        "def matmul(a: tilefuzz.Tensor):\n    pathlib.Path(f'{os.getpid()}.pid').touch()\n"
        "    raise tilefuzz.Refused('idle')\n"
    )
    on_gpu("fuzz", "idle.py", f"--jobs={jobs}", "--time=3s", "--set=m=1..9", "--set=n=1..9", "--set=k=1..9")
    assert len(list(tmp_path.glob("*.pid"))) == executors
