"""Real bugs in real releases, and how a finding is known to be each of them."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

TRITON = "https://github.com/triton-lang/triton"
TILELANG = "https://github.com/tile-ai/tilelang"
AITER = "amd-aiter==0.1.7.post2.dev18"  # It carries Composable Kernel too.
CUTLASS = "flashinfer-python==0.7.8.post1"  # It carries CUTLASS 4.9.
GGML = "llama-cpp-python==0.3.38"
WRONG = ("mismatch", "unwritten", "uninitialized")
STRAY = ("out-of-bounds",)


@dataclass(frozen=True)
class Bug:
    name: str
    target: str
    arch: str
    release: str  # A package that has it.
    kinds: tuple[str, ...]
    # Of a finding's case, whose keys are its attributes, beside the text of the finding's `site`.
    trigger: Callable[[SimpleNamespace], bool]
    fixed_in: str = ""
    report: str = ""  # Where it was taken from. tilefuzz had found the others before they were listed.


def is_mixed_fp8(c: SimpleNamespace) -> bool:
    return bool(c.kernel == "dot" and c.a_type != c.b_type)


# fmt: off
FOUND_BEFORE = [
    Bug("fp4-eight-warps", "triton", "sm_90a", "triton==3.6.0", ("compile-error",),
        lambda c: c.b_type == "e2m1" and c.warps == 8),
    Bug("mixed-fp8", "triton", "gfx942", "triton==3.6.0", WRONG, is_mixed_fp8, "triton==3.7.1"),
    Bug("kpack-small-k", "triton", "gfx942", "triton==3.6.0", (*WRONG, "compile-error"),
        lambda c: c.kpack == 2 and c.tile_k <= 32 and not is_mixed_fp8(c), "triton==3.8.0"),
    Bug("mixed-fp8-rdna4", "triton", "gfx1201", "triton==3.6.0", ("compile-error",), is_mixed_fp8, "triton==3.7.1"),
    Bug("tmem-load-race", "triton", "sm_100a", "triton==3.6.0", ("race",),
        lambda c: "tensor memory" in c.site and c.stages > 1, "triton==3.8.0"),
    Bug("wna16-k-tail", "vllm", "gfx942", "vllm==0.36.0", STRAY, lambda c: c.kernel == "moe_wna16" and c.k % c.tile_k),
    Bug("tile-k-over-block", "vllm", "gfx942", "vllm==0.36.0", WRONG,
        lambda c: c.kernel == "block_fp8" and c.tile_k > 128),
    Bug("awq-bf16", "vllm", "gfx942", "vllm==0.36.0", ("crash",), lambda c: c.kernel == "awq" and c.a_type == "bf16"),
    Bug("int4-k-tail", "aiter", "gfx942", AITER, STRAY, lambda c: c.b_type == "u4" and c.k % c.tile_k),
    Bug("small-a", "aiter-asm", "gfx942", AITER, STRAY, lambda c: c.m * c.k <= 128),
    Bug("permuted-n-scales", "ck", "gfx950", AITER, WRONG, lambda c: c.epilogue == "permute_n" and c.a_scale == "row"),
    Bug("flatmm-adds-past-m", "ck", "gfx950", AITER, STRAY, lambda c: c.pipeline == "flatmm" and c.adds),
    Bug("rows-past-n", "ggml", "sm_80", GGML, STRAY, lambda c: c.experts == 0 and c.n % 4),
    Bug("one-token-odd-n", "ggml", "sm_80", GGML, (*WRONG, "race"), lambda c: c.m == 1 and c.top_k > 1 and c.n % 4),
    Bug("grouped-swizzle", "cutlass", "sm_90a", CUTLASS, WRONG,
        lambda c: c.form == "grouped" and c.swizzle > 1 and c.host_shapes and c.m > c.tile_m),
]

FROM_REPORTS = [
    Bug("ping-pong-race", "triton", "gfx942", "triton==3.8.0", ("race",),
        lambda c: c.warps == 8 and c.stages == 2 and "LDS" in c.site, "triton==3.9.0", f"{TRITON}/issues/11696"),
    Bug("unswizzled-n-major-b", "tilelang", "sm_90a", "tilelang==0.1.11", WRONG,
        lambda c: c.tile_n % 16 == 8 and c.b_layout == "row" and c.tile_m % 64 == 0 and c.threads == 128,
        "tilelang==0.1.16", f"{TILELANG}/issues/2593"),
    Bug("warpgroups-swap-rows", "tilelang", "sm_90a", "tilelang==0.1.12", WRONG,
        lambda c: c.tile_m == 256 and c.threads == 256 and c.tile_n % 16 == 0,
        "tilelang==0.1.16", f"{TILELANG}/issues/2522"),
    Bug("warps-miss-columns", "tilelang", "sm_90a", "tilelang==0.1.12", WRONG,
        lambda c: (c.tile_m // 16 * (c.tile_n // 8)) % (c.threads // 32) != 0,
        "tilelang==0.1.16", f"{TILELANG}/issues/2537"),
    Bug("k-tile-tail-dropped", "tilelang", "sm_90a", "tilelang==0.1.11", WRONG,
        lambda c: c.tile_k % {"f16": 16, "bf16": 16, "tf32": 8}.get(c.a_type, 32) != 0,
        "tilelang==0.1.16", f"{TILELANG}/issues/2381"),
]
# fmt: on
