"""The main job, on the emulator."""

import json
import signal
import subprocess
import time

import pytest
from conftest import PROGRAM, ROOT

SMALL = ["--set", "m_repeat=1,2", "--set", "n_repeat=1,2"]  # These compile quickly.


@pytest.mark.parametrize(
    ("name", "arch"),
    [("mfma", "gfx942"), ("mfma", "gfx950")]
    + [(name, arch) for name in ("wmma", "wmma-mmq") for arch in ("gfx1100", "gfx1201")]
    + [("wmma-mmq", "gfx1151")],
)
def test_the_kernel_is_clean(tilefuzz, name, arch):
    run = tilefuzz("fuzz", name, "--device", f"emu:{arch}", "--cases", 800, "--seed", 1)
    assert (run.code, run.findings, run.summary["cases"]) == (0, [], 800)
    (target,) = run.summary["targets"]
    assert (target["target"], target["arch"], target["execution"]) == (name, arch, "emulated")
    assert target["unrunnable"] == 0
    assert target["code"]["instruction_found"] == target["configs"] >= 8


@pytest.mark.parametrize(
    ("name", "arch", "pins"),
    [
        ("mma", "sm_80", ["api=wmma"]),
        ("mma", "sm_89", ["a_type=e4m3,e5m2"]),
        ("mma", "sm_90a", ["api=mma_sync"]),
        ("wgmma", "sm_90a", []),
        ("tcgen05", "sm_100a", ["ctas=1"]),
        ("tcgen05", "sm_100a", ["ctas=2"]),
    ],
)
def test_the_nvidia_kernel_is_clean(tilefuzz, name, arch, pins):
    pins = [word for pin in [*pins, "m=1..600", "n=1..300", "k=0..600"] for word in ("--set", pin)]
    run = tilefuzz("fuzz", name, "--device", f"emu:{arch}", *pins, "--cases", 250, "--seed", 1)
    assert (run.code, run.summary["cases"], run.summary["targets"][0]["unrunnable"]) == (0, 250, 0)


def test_replay_against_a_second_device(tilefuzz, write_case):
    def replay(encoding, against, **problem):
        case = write_case("mma", "sm_90a", top={"inputs": {"encoding": encoding}}, m=40, n=40, k=300, **problem)
        return tilefuzz("replay", case, "--device", "emu:sm_90a", "--against", against)

    run = replay("exact", "emu:sm_80")
    assert (run.code, run.summary["against"]["equal"]) == (0, 1)
    # Ampere's tensor cores keep one bit fewer than Hopper's.
    run = replay("bounded-normal", "emu:sm_80")
    assert (run.code, run.findings) == (1, [])
    assert "outputs differ" in run.summary["against"]["different"][0]["reason"]
    assert replay("bounded-normal", "emu:sm_100a").code == 0
    run = replay("exact", "emu:gfx942")
    assert (run.code, len(run.summary["against"]["not_compared"])) == (3, 1)
    replay("exact", "emu:sm_1").assert_error(2, "no emulator for 'sm_1'")


def test_block_scaled_and_grouped_mfma_is_clean(tilefuzz):
    pins = ["--set", "block_scaled=1", "--set", "groups=0..5", *SMALL]
    run = tilefuzz("fuzz", "mfma", "--device", "emu:gfx950", *pins, "--cases", 500, "--seed", 1)
    assert (run.code, run.summary["cases"], run.summary["targets"][0]["unrunnable"]) == (0, 500, 0)


@pytest.mark.parametrize(
    ("name", "arch", "fault", "kind", "conditions"),
    [
        ("wmma", "gfx1100", "single-accumulator", "compile-error", ["reg_m == 1", "reg_n == 1"]),
        ("wmma-mmq", "gfx1201", "rdna3-rows-on-rdna4", "mismatch", ["m > 2"]),
        ("mfma", "gfx950", "mx-scale-byte", "mismatch", None),
        ("mfma", "gfx942", "missing-waitcnt", "race", []),
    ],
)
def test_a_fault_is_one_finding(tilefuzz, name, arch, fault, kind, conditions):
    pins = {
        "single-accumulator": ["--set", "reg_m=1,2", "--set", "reg_n=1"],
        "mx-scale-byte": ["--set", "block_scaled=1"],
    }
    arguments = ["--device", f"emu:{arch}", "--fault", fault, *pins.get(fault, []), "--cases", 250, "--seed", 1]
    run = tilefuzz("fuzz", name, *arguments)
    assert [finding["kind"] for finding in run.findings] == [kind]
    found = run.findings[0]["signature"]["conditions"]
    assert found == conditions if conditions is not None else "m_repeat > 1" in found


def test_a_missing_barrier_is_one_finding_for_each_site(tilefuzz):
    pins = ["--set", "b_scale=none", "--set", "reg_m=1", "--set", "reg_n=1", "--set", "reg_k=1", "--set", "k=16"]
    pins += ["--set", "waves_n=1,2,4"]  # Three waves copy a tile by other lines, which fewer never reach.
    arguments = ["--device", "emu:gfx1201", "--fault", "missing-barrier", *pins, "--cases", 100, "--seed", 1]
    run = tilefuzz("fuzz", "wmma", *arguments)
    assert {finding["kind"] for finding in run.findings} == {"race"}
    assert len({finding["site"]["id"] for finding in run.findings}) == len(run.findings)
    assert {finding["inline_case"]["config"]["waves_n"] for finding in run.findings} == {2}


def test_two_faults_are_two_findings_that_replay(tilefuzz, tmp_path):
    faults = ["--fault", "scale-row-carry", "--fault", "scale-window-stuck"]
    run = tilefuzz("fuzz", "mfma", "--device", "emu:gfx942", *faults, "--cases", 1500, "--seed", 2, "--jobs", 1)
    assert run.code == 1
    assert [finding["kind"] for finding in run.findings] == ["mismatch", "mismatch"]
    shrunk = {}
    for index in range(2):
        case = run.case(index)
        shrunk[tuple(case["faults"])] = [case["config"][k] for k in ("waves_m", "waves_n", "m_repeat", "n_repeat")]
        assert tilefuzz("replay", run.case_path(index)).code == 1
        del case["faults"]
        (tmp_path / "mended.json").write_text(json.dumps(case))
        assert tilefuzz("replay", "mended.json").code == 0
    assert shrunk == {("scale-row-carry",): [1, 1, 1, 2], ("scale-window-stuck",): [1, 1, 2, 1]}


def test_a_pin_keeps_the_faults_out_of_reach(tilefuzz):
    faults = ["--fault", "scale-row-carry", "--fault", "scale-window-stuck"]
    pins = ["--set", "b_scale=128x128", "--set", "epilogue=permuted_n", *SMALL]
    assert tilefuzz("fuzz", "mfma", "--device", "emu:gfx942", *faults, *pins, "--cases", 300, "--seed", 1).code == 0


def test_minimize(tilefuzz, write_case):
    config = {"epilogue": "permuted_n", "n_repeat": 3, "waves_m": 2, "stages": 2}
    problem = {"m": 70, "n": 50, "k": 90, "a_scale": "row", "b_scale": "row", "bias": "col", "batch": 2}
    run = tilefuzz("minimize", write_case(config=config, top={"fault": "scale-row-carry"}, **problem))
    assert run.code == 1
    assert run.findings[0]["signature"] == {
        "version": 1,
        "conditions": ["n_repeat > 1", "epilogue == 'permuted_n'", "a_scale == 'row'", "b_scale == 'row'"],
    }
    assert [run.case()["problem"][key] for key in ("m", "n", "k", "batch", "bias")] == [2, 2, 1, 1, "none"]
    assert tilefuzz("minimize", write_case(config=config, **problem)).code == 0


def test_a_seed_gives_the_same_cases_whatever_the_cache_holds(tilefuzz, tmp_path):
    def cases(seed, corpus):
        arguments = ["--device", "emu:gfx942", "--jobs", 1, "--cases", 150, "--seed", seed, "--corpus", corpus, *SMALL]
        run = tilefuzz("fuzz", "mfma", *arguments, env={"TILEFUZZ_CACHE": str(tmp_path / "cache")})
        assert run.code == 0
        return run.summary["targets"][0]["outputs"], sorted(path.name for path in (tmp_path / corpus).rglob("*.json"))

    cold = cases(5, "cold")
    assert len(cold[1]) > 50
    assert cases(5, "warm") == cold
    for entry in (tmp_path / "cache/v1").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert cases(5, "damaged") == cold
    assert cases(6, "other") != cold


def test_a_saved_case_seeds_a_campaign(tilefuzz, write_case, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    config = {"epilogue": "permuted_n", "n_repeat": 2}
    write_case(config=config, name="corpus/seed.json", a_scale="row", b_scale="row")
    (corpus / "damaged.json").write_text("{")
    arguments = ["--device", "emu:gfx942", "--fault", "scale-row-carry", "--cases", 1, "--jobs", 1]
    run = tilefuzz("fuzz", "mfma", *arguments, "--corpus", corpus)
    assert run.code == 1
    assert "damaged.json" in run.summary["targets"][0]["notes"][0]
    assert (corpus / "damaged.json").read_text() == "{"


def test_ctrl_c_ends_with_a_summary(tmp_path):
    command = [PROGRAM, "fuzz", "mfma", "--device", "emu:gfx942", "--time", "10m", "--corpus", "corpus", *SMALL]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(tmp_path.rglob("*.json"))) < 40:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "No findings in" in process.communicate(timeout=60)[0]
    assert json.loads((tmp_path / "tilefuzz-out/summary.json").read_text())["cases"] > 0


def test_a_patch_of_ones_own_is_a_fault(tilefuzz, write_case, tmp_path):
    patch = tmp_path / "mine.patch"
    patch.write_text((ROOT / "kernels/mma/faults/k-tail-dropped.patch").read_text())
    case = write_case(top={"fault": "mine"}, k=1)
    run = tilefuzz("replay", case, env={"TILEFUZZ_PATCH": str(patch)})
    assert [finding["kind"] for finding in run.findings] == ["mismatch"]
    tilefuzz("replay", case, env={"TILEFUZZ_PATCH": "absent.patch"}).assert_error(2, "absent.patch")


def test_a_run_with_no_race_checks_says_so(tilefuzz):
    run = tilefuzz("replay", ROOT / "corpus/mma/stage-reused-early.json", env={"TILEFUZZ_RACE_CHECKS": "0"})
    assert "race" not in [finding["kind"] for finding in run.findings]
    assert "races in memory were not looked for" in run.stdout


def test_list(tilefuzz):
    targets = {target["name"]: target for target in json.loads(tilefuzz("list", "--json").stdout)}
    assert targets["mfma"] == {
        "name": "mfma",
        "archs": ["gfx90a", "gfx942", "gfx950"],
        "faults": sorted(path.stem for path in (ROOT / "kernels/mfma/faults").iterdir()),
        "available": True,
    }
    for name, target in targets.items():
        assert all((ROOT / f"corpus/{name}/{fault}.json").exists() for fault in target["faults"])
    assert "sm_90a" in targets["cublaslt"]["archs"]
