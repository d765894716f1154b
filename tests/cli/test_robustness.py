"""Nothing is lost to a signal, a neighbour or a full disk."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import ENVIRONMENT, PROGRAM


def processes_in(folder):
    """Those that were started with `folder` in their environment."""
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={folder}".encode() in environ.read_bytes():
                found.append(int(environ.parent.name))
    return found


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


@pytest.fixture
def start(tmp_path):
    started = []

    def run(*arguments, bugs=""):
        command = [PROGRAM, "fuzz", *arguments, "--time", "10m", "--out", "out", "--corpus", "corpus", "--jobs", "2"]
        environment = ENVIRONMENT | {"BUGS": bugs, "TMPDIR": str(tmp_path), "TILEFUZZ_CACHE": str(tmp_path / "cache")}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def read_findings(process, count):
    lines = (line for line in process.stdout if line.startswith("FINDING: "))
    return sorted(next(lines).removeprefix("FINDING: ").strip() for _ in range(count))


def test_the_next_run_takes_up_the_findings_of_a_killed_one(start, ailing, night, tilefuzz, tmp_path):
    process = start(ailing, bugs="short,sign")
    reported = read_findings(process, 2)
    process.kill()
    wait_until(lambda: not processes_in(tmp_path))
    merged = tilefuzz("merge", "out")
    assert sorted(finding["title"] for finding in merged.findings) == reported
    assert "was killed" in merged.stderr

    # The pins keep it from finding either again, and one has been mended.
    resumed = night("short", "--out", "out", "--set", "fast=0", "--set", "a_layout=row")
    resumed.out = tmp_path / "out"
    assert (resumed.code, [finding["title"] for finding in resumed.findings]) == (1, reported[1:])
    assert "no longer fails" in resumed.stdout
    assert not (tmp_path / "out/progress.json").exists()


def test_killed_helpers_cost_no_finding_and_add_none(start, ailing, tmp_path):
    process = start(ailing, bugs="short,sign")
    choice = random.Random(1)
    for _ in range(12):
        wait_until(lambda: (tmp_path / "out/progress.json").exists() and len(processes_in(tmp_path)) > 2)
        with contextlib.suppress(ProcessLookupError):
            os.kill(choice.choice([pid for pid in processes_in(tmp_path) if pid != process.pid]), signal.SIGKILL)
        time.sleep(choice.random() / 10)
    reported = read_findings(process, 2)
    process.terminate()
    assert process.wait() == 1
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (sorted(finding["title"] for finding in summary["findings"]), summary["interrupted"]) == (reported, True)
    for path in tmp_path.rglob("*.json"):
        json.loads(path.read_text())


def test_no_compiler_or_scratch_folder_outlives_a_kill(start, night, tilefuzz, ailing, tmp_path):
    compiler = tmp_path / "clang"
    compiler.write_text('#!/bin/sh\n[ "$1" = --version ] && exec echo slow\nsleep 600 &\ntouch "$0.began"\nwait\n')
    compiler.chmod(0o755)
    environment = ENVIRONMENT | {"TILEFUZZ_CLANG": str(compiler), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [PROGRAM, "fuzz", "mfma", "--device", "emu:gfx942"], cwd=tmp_path, env=environment
    ) as process:
        wait_until((tmp_path / "clang.began").exists)
        process.kill()
    wait_until(lambda: not processes_in(tmp_path))
    (scratch,) = tmp_path.glob("tilefuzz-scratch-*")
    os.utime(scratch, (0, 0))
    assert tilefuzz("fuzz", ailing, "--cases", 1, env={"TMPDIR": str(tmp_path)}).code == 0
    assert not scratch.exists()


def test_two_campaigns_share_a_corpus_and_a_cache(tilefuzz, tmp_path):
    arguments = ["fuzz", "wmma", "--device", "emu:gfx1201", "--cases", "90", "--seed", "1", "--corpus", "corpus"]
    arguments += ["--jobs", "1", "--set", "m=1..99", "--set", "n=1..99", "--set", "k=1..99"]
    cache = {"TILEFUZZ_CACHE": str(tmp_path / "cache")}
    with subprocess.Popen([PROGRAM, *arguments], cwd=tmp_path, env=ENVIRONMENT | cache) as other:
        run = tilefuzz(*arguments, env=cache)
    assert (run.code, other.returncode, run.summary["targets"][0]["notes"]) == (0, 0, [])
    assert tilefuzz("replay", "corpus", env=cache).code == 0

    entries = sorted((tmp_path / "cache/v1").iterdir(), key=lambda path: path.stat().st_size)
    limit = entries[-1].stat().st_size
    entries[-1].write_bytes(b"damaged")
    run = tilefuzz(*arguments, env=cache | {"TILEFUZZ_CACHE_SIZE": str(limit)})
    assert run.code == 0
    assert 0 < sum(path.stat().st_size for path in (tmp_path / "cache/v1").iterdir()) <= limit
    tilefuzz("list", env={"TILEFUZZ_CACHE_SIZE": "lots"}).assert_error(2, "is not a size")


def test_a_full_disk_gets_a_message_and_the_finding_is_printed(ailing, tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("no file system can be mounted here")
    script = 'mkdir out && mount -t tmpfs -o size=8k none out && echo > out/ballast && "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", PROGRAM, "fuzz", ailing, "--cases", "400", "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT | {"BUGS": "short"}, capture_output=True, text=True)
    assert done.returncode == 3
    assert "No space left on device" in done.stderr
    assert '"fast": 1' in done.stderr
