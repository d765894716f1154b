"""Runs each Catch2 test case as a test of its own, so that they share the cores and a skip is counted as one."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build/tests/unit_tests"


def catch(*arguments):
    return subprocess.run(
        [PROGRAM, *arguments], cwd=ROOT, capture_output=True, text=True, errors="replace", timeout=600
    )


def case_names():
    is_version_2 = "--list-test-names-only" in catch("--help").stdout
    listing = catch("--list-test-names-only") if is_version_2 else catch("--list-tests", "--verbosity", "quiet")
    assert listing.stdout, listing.stderr
    return sorted(listing.stdout.splitlines())


@pytest.mark.parametrize("name", case_names())
def test_unit(name):
    done = catch(re.sub(r"[\\,\[\]]", r"\\\g<0>", name))
    if done.returncode != 0:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
    if skipped := re.search(r"^SKIPPED: (.*)", done.stdout, re.MULTILINE):
        pytest.skip(f"{name}: {skipped[1]}")
    # Catch2 also succeeds where a name matches nothing, or a test case asserts nothing.
    assert re.search(r"All tests passed \(\d+ assertions? in 1 test case\)", done.stdout), done.stdout
