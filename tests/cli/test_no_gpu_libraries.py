"""One kernel through each library's own launcher, on an emulated GPU."""

import importlib.util
import os
import shutil
import subprocess

import pytest
from conftest import TORCH_PYTHON, needs_torch

pytestmark = needs_torch

TILELANG = """
import tilelang, tilelang.language as T, torch

@tilelang.jit
def double(A):
    A: T.Tensor((128,), T.float32)
    B = T.empty((128,), T.float32)
    with T.Kernel(1, threads=128):
        for i in T.Parallel(128):
            B[i] = 2 * A[i]
    return B

x = torch.arange(128.0, device="cuda")
assert torch.equal(double(x), 2 * x)
"""

CUTE_DSL = """
import torch, cutlass.cute as cute
from cutlass.cute.runtime import from_dlpack

@cute.kernel
def kernel(x: cute.Tensor):
    x[cute.arch.thread_idx()[0]] *= 2

@cute.jit
def double(x: cute.Tensor):
    kernel(x).launch(grid=(1, 1, 1), block=(32, 1, 1))

x = torch.ones(32, device="cuda")
double(from_dlpack(x))
assert x.eq(2).all()
print("doubled", flush=True)
double(from_dlpack(x[:31].clone()))
"""

AITER = """
import torch
from aiter.ops.triton.gemm_a16w16 import gemm_a16w16

x, w = (torch.randint(-2, 3, (rows, 40), device="cuda").bfloat16() for rows in (5, 7))
assert torch.equal(gemm_a16w16(x, w), x @ w.T)
"""

VLLM = """
import torch
from vllm.model_executor.layers.quantization.utils.fp8_utils import w8a8_triton_block_scaled_mm

x = torch.ones(4, 128, device="cuda").to(torch.float8_e4m3fn)
scales = torch.full((4, 1), 2.0, device="cuda")
assert w8a8_triton_block_scaled_mm(x, x, scales, scales[:1], [128, 128]).eq(512).all()
"""


@pytest.fixture
def emulate(tilefuzz, tmp_path):
    def run(library, text, arch="sm_90a"):
        env = {"PYTHONPATH": str(tmp_path), "TILELANG_CACHE_DIR": str(tmp_path / "cache")}
        probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{library}'))"
        if subprocess.run([TORCH_PYTHON, "-c", probe], env=os.environ | env).returncode != 0:
            pytest.skip(f"{TORCH_PYTHON} has no {library}")
        (tmp_path / "script.py").write_text(text)
        return tilefuzz("emulate", f"--device=emu:{arch}", "--", TORCH_PYTHON, "script.py", env=env)

    return run


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_tilelang(emulate):
    run = emulate("tilelang", TILELANG)
    assert run.code == 0, run.stderr


def test_cute_dsl(emulate):
    run = emulate("cutlass", CUTE_DSL)
    assert (run.code, "doubled" in run.stdout) == (1, True), run.stderr
    assert "lane 31 reads 4 bytes at offset 124 of a tensor, which has 124 bytes" in run.stderr


def test_aiter(emulate, tmp_path):
    if aiter := importlib.util.find_spec("aiter"):
        (tmp_path / "aiter").symlink_to(aiter.submodule_search_locations[0])
    run = emulate("aiter", AITER, arch="gfx950")
    assert run.code == 0, run.stderr


def test_vllm(emulate):
    run = emulate("vllm", VLLM, arch="gfx950")
    assert run.code == 0, run.stderr
