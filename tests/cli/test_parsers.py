"""Our own parsers under libFuzzer, ASan and UBSan. PARSER_RUNS=1000000 makes a longer run of it."""

import os
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT, find_clang

KERNEL = """
extern "C" __attribute__((global)) void scale(float* x, int n) {
  __attribute__((shared)) float room[64];
  for (int i = 0; i < n; ++i) room[i % 64] += x[i];
  x[0] = room[n % 64];
}
"""


def write_seeds(parser, folder):
    if parser == "case_file":
        for path in (ROOT / "corpus/mfma").iterdir():
            shutil.copy(path, folder)
    elif parser == "ptx":
        shutil.copy(ROOT / "tests/parsers/seed.ptx", folder)
    else:
        for arch in ("gfx942", "gfx1201"):
            flags = ["-x", "hip", "-O1", "-gline-tables-only", "-nogpuinc", "-nogpulib", f"--offload-arch={arch}"]
            flags += ["--offload-device-only", "--no-gpu-bundle-output"]
            subprocess.run([find_clang(), *flags, "-", "-o", folder / arch], input=KERNEL, text=True, check=True)


@pytest.mark.parametrize("parser", ["case_file", "ptx", "code_object"])
def test_the_parser_survives(parser, tmp_path):
    (tmp_path / "seeds").mkdir()
    write_seeds(parser, tmp_path / "seeds")
    runs = os.environ.get("PARSER_RUNS", "3000")
    command = [BUILD / f"tests/parsers/fuzz_{parser}", "seeds", "-seed=1", f"-runs={runs}", "-timeout=20"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-6000:]
    assert f"Done {runs} runs" in done.stderr
