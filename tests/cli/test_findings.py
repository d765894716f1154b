"""What a finding says is true, and a known one covers no more than was measured."""

import json

import pytest

EMULATED = ["hip_gemm.cpp", "--device=emu:gfx942", "--set=tile=16", "--jobs=1", "--cases=32"]


def titles(run):
    return [finding["title"] for finding in run.findings]


@pytest.mark.parametrize("wrong", ["k > 70", "n % 32 != 0", "m <= 16 and k % 2 == 0"])
def test_a_title_gives_the_trigger(planted, wrong):
    assert titles(planted(wrong=wrong)) == [f"mismatch in planted where {wrong}"]


@pytest.mark.parametrize(
    ("old", "new"), [("k > 70", "k > 16"), ("n == 2", "n in (2, 3)"), ("m > 50", "m > 50 or k < 4")]
)
def test_a_known_finding_hides_no_failure_beyond_it(planted, old, new):
    known = ["--known", planted(wrong=old).out / "known.json"]
    assert planted(*known, wrong=old, seed=2).code == 0
    assert planted(*known, wrong=new, seed=2).code == 1


def test_a_known_finding_whose_case_cannot_run_hides_nothing(planted):
    known = ["--known", planted(wrong="True", declare='t.choice("unroll", [8])').out / "known.json"]
    run = planted(*known, wrong="m > 3", declare='t.choice("unroll", [16, 32])')
    assert (run.code, run.summary["known"][0]["status"]) == (1, "unchecked")


def test_a_known_file_may_have_its_keys_in_any_order(planted, tilefuzz):
    first = planted(wrong="k > 70")
    path = first.out / "known.json"
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    assert tilefuzz("replay", first.case_path(), "--known", path).code == 0


def test_every_edge_is_a_pass_and_names_all_that_changed(planted):
    declare = 't.choice("wide", [0, 1]); t.rule("wide or n <= 20", "too wide")'
    run = planted(
        wrong='not settings["wide"] or n <= 30', declare=declare, run="if m > 1: raise tilefuzz.Refused('no')"
    )
    edges = {edge["key"]: (edge["passes"], edge.get("with")) for edge in run.findings[0]["boundary"]}
    assert edges == {"n": ("31", {"wide": "1"})}
    assert "n=31 (with wide=1)" in run.stdout


def test_a_failure_is_printed_at_once_and_its_first_case_is_kept(planted, tilefuzz):
    run = planted(wrong="m > 3 and k > 5", run="time.sleep(0.001)")
    assert 0 <= run.stdout.find("A case has failed") < run.stdout.find("FINDING")
    original = run.out / run.findings[0]["original_case"]
    assert json.loads(original.read_text())["problem"] != run.case()["problem"]
    assert tilefuzz("replay", original).code == 1


def test_findings_that_time_cut_short_keep_cases_of_their_own(tilefuzz, edit):
    """The first case has all three. Triage gives them turns, and shrinking one of them cures the others."""
    reads = [f"  if ({x} > 20) static_cast<const volatile float*>({y})[{x} * k];\n" for x, y in ("ma", "nb")]
    edit("hip_gemm.hip", "  float sum = 0;", "".join(reads) + "  float sum = k > 20;")
    edit(
        "hip_gemm.cpp",
        "void run(tilefuzz::Run& r) {",
        "#include <unistd.h>\nvoid run(tilefuzz::Run& r) { usleep(40000);",
    )
    run = tilefuzz("fuzz", *EMULATED[:-1], *[f"--set={x}=40..64" for x in "mnk"], "--time=16s", "--seed=1")
    assert len(run.findings) >= 3
    for finding in run.findings:
        assert finding["reason"] in tilefuzz("replay", run.out / finding["case"]).stdout
        assert min(finding["inline_case"]["problem"][axis] for axis in "mnk") < 40


def test_bugs_that_triage_had_no_time_for_are_told_apart_by_their_values(planted, tilefuzz):
    """Bugs 0 and 1 scale the outputs, 2 leaves zeros and 3 swaps rows. Shrinking is stuck in its first step."""
    stall = "time.sleep(0 if m == n == k == 40 else 60)"
    product = "d = numpy.from_dlpack(a) @ numpy.from_dlpack(b)"
    run = planted(
        *[f"--set={axis}=40" for axis in "mnk"],
        "--set=encoding=exact",
        "--time=4s",
        declare="t.choice('bug', [0, 1, 2, 3])",
        run=f"{stall}; {product}; return [2 * d + 1, 3 * d + 1, 0 * d, d[::-1].copy()][settings['bug']]",
    )
    assert sorted(max(finding["inline_case"]["config"]["bug"], 1) for finding in run.findings) == [1, 2, 3]
    assert "may be other bugs" in run.stdout
    merged = tilefuzz("merge", run.out)
    for out in (run.out, merged.out):
        saved = [json.loads(path.read_text())["config"]["bug"] for path in (out / "lookalikes").iterdir()]
        assert sorted(saved) == [0, 1, 2, 3]


def test_a_known_stray_read_hides_no_wrong_output(tilefuzz, edit):
    edit("hip_gemm.hip", "  float sum = 0;", "  float sum = 0;\n  static_cast<const volatile float*>(a)[m * k];")
    first = tilefuzz("fuzz", *EMULATED, "--seed=1")
    assert titles(first) == ["out-of-bounds in hip_gemm reading A at hip_gemm.hip:11"]
    known = ["--known", first.out / "known.json", "--seed=2"]
    edit("hip_gemm.hip", "#include", "// Every line moves down.\n#include")
    assert tilefuzz("fuzz", *EMULATED, *known).code == 0
    edit("hip_gemm.hip", "= sum;", "= 2 * sum;")
    assert [finding["kind"] for finding in tilefuzz("fuzz", *EMULATED, *known).findings] == ["mismatch"]


def test_a_hazard_fails_only_a_strict_run(tilefuzz, edit):
    edit("hip_gemm.hip", "  float sum = 0;", "  float sum = 0;\n  __shared__ volatile int unread;\n  unread = y;")
    plain = tilefuzz("fuzz", *EMULATED, "--seed=1")
    (hazard,) = plain.summary["targets"][0]["hazards"]
    assert (plain.code, hazard["site"]["text"]) == (0, "on LDS at hip_gemm.hip:12")
    strict = tilefuzz("replay", plain.out / f"hazards/{hazard['site']['id']}.json", "--strict")
    assert (strict.code, strict.findings[0]["site"]) == (1, hazard["site"])
