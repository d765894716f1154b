"""Each way that a kernel can go wrong gets its own kind, and spoils no other case."""

import json

import pytest


@pytest.mark.parametrize(
    ("trouble", "kind", "phrase"),
    [
        ("wild_write", "out-of-bounds", "writes 4 bytes at offset 274877906944 of D"),
        ("over_read", "out-of-bounds", "reads 4 bytes at offset 96 of A, which has 84 bytes\n    at unruly.cu:"),
        ("write_input", "out-of-bounds", "of A, which is an input"),
        ("write_padding", "out-of-bounds", "offset 20 of D, which is padding"),
        ("skip_output", "unwritten", "1 of 15 outputs were never written"),
        ("accumulate", "mismatch", "15 of 15 outputs are wrong"),
        ("like_prefills", "mismatch", "15 of 15 outputs are wrong"),
        ("race", "race", "with no barrier between them"),
        ("first_come", "nondeterministic", "of 40 runs failed"),
        ("unwritten_shared", "uninitialized", "lane 5 reads offset 2"),
        ("unwritten_register", "uninitialized", "lane 7 uses v99, which was never written\n    at unruly.cu:"),
        ("spin", "hang", "still running"),
        ("trap", "crash", "trapped"),
        ("host_abort", "crash", "killed by SIGABRT"),
        ("bad_code", "compile-error", "this config does not compile"),
    ],
)
def test_kind(tilefuzz, write_case, unruly, trouble, kind, phrase):
    problem = {"a_type": "f32", "d_pad": 1}
    bad = write_case(unruly, config={"trouble": trouble}, top={"runs": 40}, **problem)
    good = write_case(unruly, name="good.json", **problem)
    run = tilefuzz("replay", good, bad, good)
    assert run.code == 1
    assert [finding["kind"] for finding in run.findings] == [kind]
    assert phrase in run.stdout
    assert run.stdout.count("good.json: passed") == 2


def test_a_campaign_goes_on_after_crashes(tilefuzz, unruly):
    pin = "trouble=none,host_abort"
    run = tilefuzz("fuzz", unruly, "--device", "emu:gfx942", "--set", pin, "--cases", 400, "--seed", 1, "--jobs", 1)
    assert [finding["kind"] for finding in run.findings] == ["crash"]
    assert run.summary["cases"] == 400
    assert run.summary["targets"][0]["failed"] == 1 + run.findings[0]["repeats"] > 3


def test_an_intermittent_failure_is_shrunk_and_keeps_its_rate(tilefuzz, unruly):
    pins = ["--set", "trouble=first_come", "--set", "m=3", "--set", "n=1..21"]  # The outputs of one wave.
    run = tilefuzz("fuzz", unruly, "--device", "emu:gfx942", *pins, "--cases", 32, "--seed", 1, "--jobs", 1)
    assert [finding["kind"] for finding in run.findings] == ["nondeterministic"]
    assert "of 100 runs failed" in run.findings[0]["reason"]
    assert tilefuzz("replay", run.case_path()).findings[0]["reason"] == run.findings[0]["reason"]


def test_shrinking_does_not_slip_into_another_variants_bug(tilefuzz, write_case, unruly):
    run = tilefuzz("minimize", write_case(unruly, config={"trouble": "first_come"}, a_type="f32", m=3, n=40))
    assert json.loads(run.case_path().read_text())["config"]["trouble"] == "first_come"


def test_zeroing_that_cures_a_failure_is_named(tilefuzz, write_case, unruly):
    run = tilefuzz("minimize", write_case(unruly, config={"trouble": "accumulate"}, a_type="f32"))
    assert "needs_zeroed_output" in run.findings[0]["detail"]
