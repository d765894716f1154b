"""pytest test_wrapper.py: fuzzes a Triton wrapper as projects ship them, on a GPU or on the emulator."""

from typing import Any

import torch
import triton
import triton.language as tl

import tilefuzz

CONFIGS = [triton.Config({"BLOCK": block, "STEP": step}, num_warps=2) for block, step in [(16, 16), (32, 32)]]


@triton.autotune(configs=CONFIGS, key=["m", "n", "k"])
@triton.jit(do_not_specialize=["m", "n", "k"])
def gemm(
    a: tl.tensor, b: tl.tensor, d: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor, BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:  # fmt: skip
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    sums = tl.zeros((BLOCK, BLOCK), tl.float32)
    for step in range(tl.cdiv(k, STEP)):
        ks = step * STEP + tl.arange(0, STEP)
        x = tl.load(a + rows * k + ks[None, :], mask=(rows < m) & (ks[None, :] < k), other=0.0)
        y = tl.load(b + ks[:, None] * n + cols, mask=(ks[:, None] < k) & (cols < n), other=0.0)
        sums = tl.dot(x, y, sums)
    tl.store(d + rows * n + cols, sums.to(tl.float16), mask=(rows < m) & (cols < n))


def product(a: Any, b: Any) -> Any:
    (m, k), n = a.shape, b.shape[1]
    d = torch.empty((m, n), dtype=a.dtype, device=a.device)
    gemm[lambda config: [triton.cdiv(x, config["BLOCK"]) for x in (m, n)]](a.contiguous(), b.contiguous(), d, m, n, k)
    return d


@tilefuzz.fuzz(a_type="f16", b_layout=["row", "col"], m=range(1, 300), n=range(1, 300), k=range(1, 300))
def test_product(a: Any, b: Any) -> Any:
    return product(a, b)
