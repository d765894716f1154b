"""Several campaigns, one report."""

import json
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT


@pytest.mark.parametrize("first", [0, 1])
def test_each_bug_is_listed_once(night, tilefuzz, first):
    shards = [night("short,sign", "--shard", f"{index}/3") for index in range(first, first + 3)]
    assert len({shard.summary["targets"][0]["outputs"]["checked"] for shard in shards}) == 3
    merged = tilefuzz("merge", *(shard.out for shard in shards), shards[0].out)
    assert (merged.code, merged.summary["cases"], merged.summary["lost"]) == (1, 1200, [])
    assert sorted(f["id"] for f in merged.findings) == sorted(f["id"] for f in shards[0].findings)
    assert len(merged.findings) == 2
    assert [(target["cases"], target["configs"]) for target in merged.summary["targets"]] == [(1200, 4)]
    for shard in shards:
        shutil.rmtree(shard.out)
    assert tilefuzz("replay", merged.case_path(), env={"BUGS": "short,sign"}).code == 1
    assert tilefuzz("merge", merged.out).findings == merged.findings


def test_a_lost_shard_is_reported(night, tilefuzz, tmp_path):
    for index in (1, 2, 4):
        assert night("", "--shard", f"{index}/4", "--out", f"shards/{index}").code == 0
    (tmp_path / "shards/2/summary.json").write_text('{"format": 1, "cas')
    merged = tilefuzz("merge", "shards")
    assert (merged.code, merged.summary["cases"]) == (3, 800)
    for phrase in ("shards/2/summary.json cannot be used", "shard 2/4", "shard 3/4"):
        for text in (merged.stderr, *((merged.out / name).read_text() for name in ("summary.md", "junit.xml"))):
            assert phrase in text
    assert "shard 4/4" not in merged.stderr
    tilefuzz("merge", "absent").assert_error(2, "nothing to merge")
    tilefuzz("merge", "shards", "--out", "shards/1").assert_error(2, "a campaign's own results")


def test_shards_share_out_the_corpus(night):
    added = night("", "--corpus", "corpus").summary["targets"][0]["corpus"]["added"]
    shares = [night("", "--corpus", "corpus", "--shard", f"{index}/2", "--cases", 1) for index in (1, 2)]
    assert sum(share.summary["targets"][0]["corpus"]["cases"] for share in shares) == added


def test_a_narrower_signature_is_the_same_bug(night, tilefuzz):
    wide, narrow = night("short"), night("short", seed=2)
    summary = narrow.summary
    summary["findings"][0]["signature"]["conditions"].append("FUSED == 1")
    summary["findings"][0]["id"] = "0" * 12
    (narrow.out / "summary.json").write_text(json.dumps(summary))
    assert [f["id"] for f in tilefuzz("merge", narrow.out, wide.out).findings] == [wide.findings[0]["id"]]


def test_a_summary_cannot_name_files_outside_its_folder(night, tilefuzz):
    run = night("short")
    summary = run.summary
    summary["findings"][0]["case"] = "../elsewhere.json"
    (run.out / "summary.json").write_text(json.dumps(summary))
    tilefuzz("merge", run.out).assert_error(2, "outside its folder")


def test_the_workflows_pass_actionlint():
    actionlint = shutil.which("actionlint") or shutil.which("actionlint", path=BUILD / "tools/bin")
    if not actionlint:
        pytest.skip("there is no actionlint")
    subprocess.run([actionlint, ROOT / ".github/workflows/nightly.yml", ROOT / "examples/nightly.yml"], check=True)
