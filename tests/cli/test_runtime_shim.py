"""Host code, and our own CUDA and HIP devices, on the runtime shim."""

import json

import pytest
from conftest import PROGRAM, ROOT, build_with_host_code, skip_if_absent

SMALL = [
    "--set",
    "m=1..200",
    "--set",
    "n=1..200",
    "--set",
    "k=0..200",
    "--set",
    "m_repeat=1,2",
    "--set",
    "n_repeat=1,2",
]


@pytest.mark.parametrize(
    ("api", "arch", "name", "failing"),
    [("cuda", "sm_90a", "mma", "mma/k-tail-dropped"), ("hip", "gfx950", "mfma", "mfma/scale-row-carry")],
)
def test_our_own_devices_on_two_gpus(tilefuzz, tmp_path, api, arch, name, failing):
    def emulated(*arguments):
        command = ["emulate", "--device", f"emu:{arch}", "--", PROGRAM, *arguments, "--out", "out"]
        run = tilefuzz(*command, env={"TILEFUZZ_EMULATED_GPUS": "2"})
        return run.code, json.loads((tmp_path / "out/summary.json").read_text())

    code, summary = emulated("fuzz", name, "--device", f"{api}:all", "--cases", 200, "--seed", 1, *SMALL)
    (target,) = summary["targets"]
    assert (code, target["cases"], target["unrunnable"]) == (0, 200, 0)
    assert (target["device"], target["arch"], target["execution"]) == (f"{api}:0,{api}:1", arch, "emulated")
    code, summary = emulated("replay", ROOT / f"corpus/{failing}.json", "--device", f"{api}:1")
    assert (code, [finding["kind"] for finding in summary["findings"]]) == (1, ["mismatch"])


@pytest.mark.parametrize(
    ("trouble", "kind"),
    [("wild_write", "out-of-bounds"), ("write_input", "out-of-bounds"), ("trap", "crash"), ("host_abort", "crash")],
)
def test_a_failure_in_a_batch_on_cuda_is_pinned_to_its_case(tilefuzz, unruly, tmp_path, trouble, kind):
    """Each case with m = 3 fails, and no other. One warp has all outputs, so that a stray write races with nothing."""
    command = ["fuzz", unruly, "--device=cuda", "--cases=48", "--seed=1", "--jobs=1", "--out=out", "--set=m=2,3,4"]
    tilefuzz("emulate", "--device=emu:sm_80", "--", PROGRAM, *command, "--set=n=1..10", f"--set=trouble={trouble}")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    (finding,) = summary["findings"]
    (target,) = summary["targets"]
    assert (finding["kind"], target["cases"]) == (kind, 48)
    assert 1 + finding["repeats"] == target["failed"] == target["values"]["m"]["3"]["cases"] > 4


@pytest.mark.parametrize("arch", ["gfx942", "sm_80"])
def test_a_library_target(tilefuzz, write_case, tmp_path, arch):
    shared = ["-shared", "-fPIC" if arch == "gfx942" else "-Xcompiler=-fPIC", f"-I{ROOT}/harness/include"]
    build_with_host_code(ROOT / "tests/targets/runtime_library.hip", arch, tmp_path / "library.so", *shared)
    pins = ["--set", "trouble=none", "--set", "m=1..39"]
    run = tilefuzz("fuzz", "library.so", "--device", f"emu:{arch}", *pins, "--cases", 100, "--seed", 1)
    assert (run.code, run.summary["cases"], run.summary["targets"][0]["unrunnable"]) == (0, 100, 0)

    reasons = {
        "short_buffer": "writes 4 bytes at offset 56 of an allocation of the host code, which has 56 bytes",
        "use_after_free": "of a freed allocation",
        "long_copy": "the host",
    }
    for trouble, reason in reasons.items():
        (finding,) = tilefuzz("replay", write_case("library.so", arch, {"trouble": trouble}, a_type="f32")).findings
        assert (finding["kind"], reason in finding["reason"]) == ("out-of-bounds", True)
    if arch == "sm_80":
        for k in (39, 40):
            run = tilefuzz("replay", write_case("library.so", arch, a_type="f32", m=40, n=40, k=k))
            assert run.code == 3
            assert "the runtime shim for CUDA and HIP lacks cudaGraphDestroy" in run.stdout


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100", "gfx1201"])
def test_flydsl(tilefuzz, arch):
    run = skip_if_absent(
        tilefuzz("fuzz", "flydsl", "--device", f"emu:{arch}", "--cases", 100, "--jobs", 1, "--seed", 1)
    )
    assert (run.code, run.summary["cases"], run.summary["targets"][0]["unrunnable"]) == (0, 100, 0)


def test_jax_on_the_host(tilefuzz):
    pins = ["--set", "m=1..99", "--set", "n=1..99", "--set", "k=1..99"]
    run = skip_if_absent(tilefuzz("fuzz", "jax", "--device", "emu:cpu", *pins, "--cases", 20, "--jobs", 1, "--seed", 1))
    assert (run.code, run.summary["cases"]) == (0, 20)
    tilefuzz("fuzz", "jax", "--device", "emu:sm_100a").assert_error(3, "needs a GPU")


def test_a_gpu_is_not_passed_over_in_silence(tilefuzz, tmp_path):
    run = tilefuzz("emulate", "--device=emu:gfx942", "--", PROGRAM, "fuzz", "wmma-mmq", "--cases=16", "--out=out")
    note = "wmma-mmq runs on emu:gfx1201, and not on this machine's GPU"
    assert note in run.stdout.splitlines()[1]
    assert json.loads((tmp_path / "out/summary.json").read_text())["targets"][0]["notes"][0].startswith(note)


def test_emulate_needs_a_device_and_a_program(tilefuzz):
    tilefuzz("emulate", "--device", "cuda", "true").assert_error(2, "needs an emulated GPU")
    tilefuzz("emulate", "--device", "emu:sm_80", "./absent").assert_error(2, "cannot run ./absent")


@pytest.mark.parametrize("arch", ["sm_100a", "gfx1201"])
def test_doctor_measures_each_target_that_the_gpu_runs(tilefuzz, arch):
    result = tilefuzz("emulate", "--device", f"emu:{arch}", "--", PROGRAM, "doctor")
    assert result.code == 0, result.stderr
    sections = result.stdout.split("Bits that each instruction of ")[1:]
    assert sections
    for section in sections:
        assert "(emulated):" in section
        assert "; the target declares" in section
        assert "TOO MANY" not in section
