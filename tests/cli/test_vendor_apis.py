"""tilefuzz declares the vendors' functions itself. These hold the declarations against the real things."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT


def check(source, include, tmp_path, *flags):
    if not include.is_dir():
        pytest.skip(f"{include} is absent")
    program = tmp_path / "check"
    subprocess.run(
        ["c++", "-std=c++20", "-I", ROOT, "-isystem", include, *flags, ROOT / "tests/abi" / source, "-o", program],
        check=True,
    )
    assert subprocess.run([program]).returncode == 0


@pytest.mark.parametrize("major", [6, 7])
def test_hip_headers(major, tmp_path):
    triton = BUILD / "hip6/triton" if major == 6 else Path(importlib.util.find_spec("triton").origin).parent
    check("hip.cpp", triton / "backends/amd/include", tmp_path, f"-DEXPECTED_MAJOR={major}")


def test_cuda_headers(tmp_path):
    check("cuda.cpp", Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include", tmp_path)


def test_real_hip_runtime_binds_and_sees_no_gpu(tilefuzz, no_gpu):
    runtime = BUILD / "hip-runtime"
    if not runtime.is_dir():
        pytest.skip(f"{runtime} is absent; .ci/run installs it")
    env = {"ROCM_PATH": str(runtime)}
    tilefuzz("fuzz", "mfma", "--device", "hip", env=env).assert_error(2, "the HIP driver sees 0 GPUs")
    assert "libamdhip64.so.6 loads, and sees no GPU" in tilefuzz("doctor", env=env).stdout
