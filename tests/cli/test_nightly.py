"""Known findings, the corpus, and the reports that a CI system reads."""

import json
import shutil
import xml.etree.ElementTree as ET

import pytest
from conftest import ROOT

SHORT = "mismatch in ailing where fast == 1"
SIGN = "mismatch in ailing where a_layout == col"


def titles(run):
    return sorted(finding["title"] for finding in run.findings)


def known(run):
    return [(entry["title"], entry["status"]) for entry in run.summary["known"]]


def outcomes(run):
    root = ET.parse(run.out / "junit.xml").getroot()
    tags = sorted(case[0].tag for case in root.iter("testcase"))
    assert (int(root.get("tests")), int(root.get("failures"))) == (len(tags), tags.count("failure"))
    return tags


def test_four_nights(night):
    first = night("short", "--corpus", "corpus")
    assert (first.code, titles(first), outcomes(first)) == (1, [SHORT], ["failure", "system-out"])

    second = night("short", "--corpus", "corpus", "--known", first.out / "known.json", seed=2)
    assert (second.code, titles(second), known(second)) == (0, [], [(SHORT, "fails")])
    assert outcomes(second) == ["skipped", "system-out"]
    assert "FINDING" not in second.stdout

    third = night("short,sign", "--known", second.out / "known.json", "--max-findings", 1, seed=3)
    assert (third.code, titles(third), known(third)) == (1, [SIGN], [(SHORT, "fails")])

    fourth = night("sign", "--known", third.out / "known.json", seed=4)
    assert (fourth.code, known(fourth)) == (0, [(SHORT, "passes"), (SIGN, "fails")])
    assert "NO LONGER FAILS" in fourth.stdout
    assert "no longer fails" in (fourth.out / "summary.md").read_text()
    # What was mended is no longer excused.
    assert titles(night("short,sign", "--known", fourth.out / "known.json", seed=5)) == [SHORT]


def test_a_finding_keeps_its_id(night):
    assert {night("short", "--jobs", jobs, seed=jobs).findings[0]["id"] for jobs in (1, 2, 3)} == {"d7ac6058b8bf"}


@pytest.mark.parametrize("form", ["summary", "first release", "case", "folder", "ids", "unshrunk", "stale case"])
def test_forms_of_known_findings(night, tmp_path, form):
    first = night("short")
    summary, path = first.summary, tmp_path / "known findings.json"
    (finding,) = summary["findings"]
    if form == "first release":
        path = first.out / "summary.json"
        del finding["inline_case"], finding["other_forms"], summary["known"]
    elif form == "ids":
        summary = {"Known": [finding["id"].upper()]}
    elif form == "unshrunk":
        finding |= {"id": "0" * 12, "signature": None}
    elif form == "stale case":
        finding["inline_case"]["config"]["fast"] = 0
    path.write_text("\ufeff// Ours.\r\n" + json.dumps(summary))
    path = {"case": first.out / finding["case"], "folder": first.out}.get(form, path)
    second = night("short", "--known", path, seed=2)
    assert (second.code, known(second)) == (0, [(SHORT, "fails")])
    assert second.summary["known"][0]["inline_case"]["config"]["fast"] == 1


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("", "not JSON"),
        ('{"format": 2, "known": []}', "reads only format 1"),
        ('{"knwon": []}', "no list named 'known'"),
        ('{"known": [{"id": "0123456789ab", "nte": ""}]}', "Did you mean 'note'?"),
        ('["bug 7"]', "is not a finding's id"),
        ('{"known": [{"id": "0123456789ab", "signature": {"conditions": 3}}]}', "list of conditions"),
    ],
)
def test_a_broken_file_of_known_findings(tilefuzz, tmp_path, content, phrase):
    (tmp_path / "known.json").write_text(content)
    tilefuzz("fuzz", "mfma", "--known", "known.json").assert_error(2, "known.json", phrase)


def test_a_known_crash_does_not_crowd_out_the_rest(night):
    first = night("abort")
    second = night("abort,sign", "--known", first.out / "known.json", seed=2)
    assert titles(second) == [SIGN]
    assert second.summary["targets"][0]["skipped"] > 5 * second.summary["known"][0]["repeats"]


def test_replay_takes_known_findings(night, tilefuzz):
    first = night("short")
    replay = ["replay", first.out, "--known", first.out / "known.json"]
    assert known(tilefuzz(*replay)) == [(SHORT, "passes")]
    again = tilefuzz(*replay, env={"BUGS": "short"})
    assert (again.code, known(again)) == (0, [(SHORT, "fails")])
    assert tilefuzz(*replay, env={"BUGS": "abort"}).code == 0


def test_the_corpus_is_replayed_and_only_what_is_new_is_pruned(night, tmp_path):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / "corpus").rglob("*.json")}

    counts = night("short", "--corpus", "corpus").summary["targets"][0]["corpus"]
    assert counts["pruned"] > 0
    assert len(files()) == counts["added"] + 1
    (finding,) = (tmp_path / "corpus").rglob("finding-*.json")
    shutil.copy(finding, tmp_path / "corpus/mine.json")
    before = files()
    counts = night("", "--corpus", "corpus", seed=2).summary["targets"][0]["corpus"]
    assert counts["replayed"] == counts["cases"] == len(before)
    assert files().items() >= before.items()


def test_hostile_text_stays_text(tilefuzz, write_case, tmp_path):
    for name in ("hip_gemm.cpp", "hip_gemm.hip"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    with (tmp_path / "hip_gemm.hip").open("ab") as source:
        source.write(b'static_assert(false, "]]></failure>&``` \x1b \xff");\n')
    run = tilefuzz("replay", write_case("hip_gemm.cpp", a_type="f32"))
    assert "]]></failure>&```" in ET.parse(run.out / "junit.xml").find(".//failure").text
    assert "\n````\nFINDING" in (run.out / "summary.md").read_text()
