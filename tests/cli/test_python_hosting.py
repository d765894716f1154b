"""What a Python target needs of its host, with no PyTorch."""

import subprocess
import sys

from conftest import BUILD, ENVIRONMENT, PLANTED


def test_a_campaign_from_python_gives_typed_results(tmp_path):
    (tmp_path / "planted.py").write_text(PLANTED.format(wrong="k > 16", declare="", run=""))
    script = """
import tilefuzz
def run(target="planted.py", **options):
    return tilefuzz.run_campaign(target, device="emu:cpu", cases=100, seed=1, jobs=1, **options)
clean = run(pins={"k": range(1, 17)})
assert (clean.passed, clean.cases, clean.findings) == (True, 100, ())
(finding,) = run().findings
assert (finding.kind, finding.problem["k"], finding.case.is_file()) == ("mismatch", 17, True)
assert run(known=["tilefuzz-out/known.json"]).passed
try:
    run("absent.py")
except tilefuzz.CampaignError as error:
    print(error)
"""
    environment = ENVIRONMENT | {"PYTHONPATH": str(BUILD / "lib/tilefuzz/python")}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("there is no target file absent.py\n", "")


def test_the_import_does_not_count_against_the_time(tilefuzz, tmp_path):
    top = "import time\nopen('imports', 'a').write('x')\ntime.sleep(3)\n"
    (tmp_path / "slow.py").write_text(top + PLANTED.format(wrong="False", declare="", run=""))
    run = tilefuzz("fuzz", "slow.py", "--device=emu:cpu", "--time=2s", "--jobs=1")
    assert (run.code, run.summary["cases"] > 0) == (0, True)
    assert (tmp_path / "imports").read_text() == "xx"


def test_a_missing_tool_of_tritons_is_no_finding(planted):
    run = planted("--cases", 5, run="raise RuntimeError('Cannot find ptxas-blackwell')")
    assert (run.code, run.findings) == (3, [])
    assert "Triton cannot find ptxas-blackwell" in run.stdout


def test_an_error_shows_the_users_own_frame_first(planted):
    (finding,) = planted("--cases", 5, run="import json; json.loads('{')").findings
    assert finding["reason"].startswith("JSONDecodeError: ")
    assert 'planted.py", line 12, in matmul' in finding["detail"].splitlines()[0]


def test_a_triton_that_is_too_old_is_named(tilefuzz, edit):
    edit("triton_gemm.py", "from tilefuzz import", "triton.__version__ = '3.4.0'\nfrom tilefuzz import")
    run = tilefuzz("fuzz", "triton_gemm.py", "--device=emu:gfx942", "--time=1s", "--jobs=1")
    assert run.code == 3
    assert "Python has Triton 3.4.0, and tilefuzz works with Triton 3.5 to 3.9" in run.stdout


def test_a_compilers_first_error_comes_before_its_warnings(planted):
    diagnostics = r"import os; os.write(2, b'k.py:1: warning: slow\nk.py:2: error: first\nk.py:3: error: second\n')"
    (finding,) = planted("--cases", 5, run=f"{diagnostics}; raise RuntimeError('PassManager::run failed')").findings
    assert finding["detail"].splitlines()[0] == "k.py:2: error: first"


def test_a_run_that_judged_nothing_says_why(planted):
    run = planted("--time", "1s", run="time.sleep(3)")
    run.assert_error(3, "judged no case, because time was up while its first cases were still compiling or running")
