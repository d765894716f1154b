"""tilefuzz fuzz triton_gemm.py: a Triton kernel, on a GPU or on the emulator."""

import triton
import triton.language as tl

from tilefuzz import Declare, Tensor


@triton.jit
def gemm(
    a: tl.tensor, b: tl.tensor, d: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor, BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
) -> None:  # fmt: skip
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        x = tl.load(a + rows * k + ks[None, :], mask=(rows < m) & (ks[None, :] < k), other=0.0)
        y = tl.load(b + ks[:, None] * n + cols, mask=(ks[:, None] < k) & (cols < n), other=0.0)
        sums = tl.dot(x, y, sums)
    tl.store(d + rows * n + cols, sums.to(d.dtype.element_ty), mask=(rows < m) & (cols < n))


def declare(t: Declare) -> None:
    t.archs("gfx942", "gfx950", "sm_80+")
    t.choice("a_type", ["f16", "bf16"])
    t.choice("tile_m", [16, 32, 64])
    t.choice("tile_n", [16, 32, 64])
    t.choice("tile_k", [16, 32])
    t.choice("warps", [1, 2, 4])
    t.range("n", 1, 65535 * 16)  # The grid's second axis is limited.


def launch(
    a: Tensor, b: Tensor, out: Tensor, m: int, n: int, k: int, tile_m: int, tile_n: int, tile_k: int, warps: int
) -> None:
    grid = (triton.cdiv(m, tile_m), triton.cdiv(n, tile_n))
    gemm[grid](a, b, out, m, n, k, tile_m, tile_n, tile_k, num_warps=warps)
