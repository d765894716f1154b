"""Confirms the Triton findings in docs/findings.md with no part of tilefuzz, and no GPU. It exits with 1 on any."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def scaled(a, b, scales, d, M: tl.constexpr, B_TYPE: tl.constexpr):
    B_K: tl.constexpr = 32 if B_TYPE == "e2m1" else 64
    rows, cols, blocks = tl.arange(0, M)[:, None], tl.arange(0, 16), tl.arange(0, 2)[None, :]
    x = tl.load(a + rows * 64 + tl.arange(0, 64)[None, :])
    y = tl.load(b + tl.arange(0, B_K)[:, None] + cols[None, :] * B_K)
    x_scales, y_scales = tl.load(scales + rows * 2 + blocks), tl.load(scales + cols[:, None] * 2 + blocks)
    tl.store(d + rows * 16 + cols[None, :], tl.dot_scaled(x, x_scales, "e4m3", y, y_scales, B_TYPE))


def compiles(target, rows, b_type, warps):
    pointers = {"a": "*fp8e4nv", "b": "*u8" if b_type == "e2m1" else "*fp8e4nv", "scales": "*u8", "d": "*fp32"}
    source = ASTSource(scaled, pointers | {"M": "constexpr", "B_TYPE": "constexpr"}, {"M": rows, "B_TYPE": b_type})
    try:
        triton.compile(source, target=target, options={"num_warps": warps})
    except RuntimeError:
        return False
    return True


@triton.jit
def plain(a, b, d, steps):
    lines = tl.arange(0, 16)
    tile = lines[:, None] * 16 + lines[None, :]
    sums = tl.zeros((16, 16), tl.float32)
    for step in range(steps):
        sums = tl.dot(tl.load(a + step * 256 + tile), tl.load(b + step * 256 + tile), sums)
    tl.store(d + tile, sums)


def halves_its_sums(kpack):
    """Nothing in the source multiplies by 0.5."""
    source = ASTSource(plain, {"a": "*fp16", "b": "*fp16", "d": "*fp32", "steps": "i32"})
    kernel = triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options={"num_warps": 1, "kpack": kpack})
    return any("mul_f32" in line and " 0.5" in line for line in kernel.asm["amdgcn"].splitlines())


def main():
    hopper = GPUTarget("cuda", 90, 32)
    results = {
        "dot_scaled, fp4 B, 8 warps, sm_90": compiles(hopper, 64, "e2m1", 8),
        "the same with 4 warps": compiles(hopper, 64, "e2m1", 4),
    }
    for name, result in results.items():
        print(f"triton {triton.__version__}, {name}: {'compiles' if result else 'does not compile'}")
    print(f"gfx942 halves the sums with kpack=2: {halves_its_sums(2)}; with kpack=1: {halves_its_sums(1)}")
    return not all(results.values()) or halves_its_sums(2)


if __name__ == "__main__":
    sys.exit(main())
