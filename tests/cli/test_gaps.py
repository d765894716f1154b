"""A run that checked too little says so, and every run says what it left out."""

import json
import xml.etree.ElementTree as ET

import pytest


def errors(run):
    return [error.get("message") for error in ET.parse(run.out / "junit.xml").iter("error")]


@pytest.mark.parametrize(
    ("line", "option", "phrase"),
    [
        ("if m % 2: import absent_module", "--max-unrunnable", "absent_module"),
        ("if m % 2: from json import absent_name", "--max-unrunnable", "an import fails: ImportError: cannot import"),
        ("if m != 50: raise tilefuzz.Refused('not this m')", "--max-refused", "not this m"),
    ],
)
def test_too_few_cases_were_judged(planted, tilefuzz, line, option, phrase):
    settings = ["--cases", 20, "--set", "m=31..70", "--set", "shapes=even"]
    run = planted(*settings, run=line)
    assert (run.code, run.findings) == (3, [])
    assert option in run.stderr.splitlines()[-1]
    assert [phrase in error for error in errors(run)] == [True]
    assert tilefuzz("merge", run.out).code == 3
    allowed = planted(*settings, f"{option}=100%", run=line)
    assert (allowed.code, errors(allowed), tilefuzz("merge", allowed.out).code) == (0, [], 0)


def test_a_failed_import_that_is_declared_a_refusal_is_one(planted):
    run = planted("--cases", 20, declare="t.refusal(ImportError)", run="if m % 2: import absent_module")
    (target,) = run.summary["targets"]
    assert (run.code, target["unrunnable"], target["refused"] > 0) == (0, 0, True)


def test_a_case_that_is_still_running_at_the_end(planted):
    run = planted("--time", "8s", "--stuck-after", "1s", run="if m == 3: time.sleep(60)")
    assert (run.code, ["may have hung" in error for error in errors(run)]) == (3, [True])
    (stuck,) = (run.out / "stuck").iterdir()
    assert json.loads(stuck.read_text())["problem"]["m"] == 3


def test_what_was_left_out_is_named(planted):
    run = planted(
        "--set", "m=7", "--set", "unroll=1,2", declare='t.choice("unroll", [1, 2, 4]); t.define("tile_k", 50)'
    )
    reach = run.summary["targets"][0]["reach"]
    assert (reach["m"], reach["k_steps"], reach["empty_k"]) == (7, 2, False)
    for phrase in ("M = 7,", "more than 2 tiles along K", "K = 0", "2 of 3 were tried", "NaN and infinity", "races"):
        assert phrase in run.stdout
