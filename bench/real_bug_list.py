"""Real bugs in real releases, and how a finding is known to be each of them."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

TRITON = "https://github.com/triton-lang/triton"
TILELANG = "https://github.com/tile-ai/tilelang"
LLAMA = "https://github.com/ggml-org/llama.cpp"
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


def is_packed_along_mn(c: SimpleNamespace) -> bool:
    return bool(c.kernel == "dot_scaled" and (c.a_layout == "col" or c.b_layout == "row"))


def copies_one_run_once(c: SimpleNamespace) -> bool:
    """The pipeline has one step, and a tile lies in one piece. The same release has a hang that needs neither."""
    has_whole_k = c.fixed_k == c.tile_k and (c.a_layout == "row" or c.b_layout == "col")
    has_whole_n = c.fixed_n == c.tile_n and c.b_layout == "row"
    return bool(c.specialises and c.stages > 0 and 0 < c.fixed_k <= c.tile_k and (has_whole_k or has_whole_n))


def tilelang_bugs(c: SimpleNamespace) -> set[str]:
    """Those whose triggers a case meets. One that meets two shows neither."""
    suits_wgmma = c.a_type in ("f16", "bf16") or (c.a_layout == "row" and c.b_layout == "col")
    has_wgmma = c.arch == "sm_90a" and c.tile_m % 64 == 0 and c.threads % 128 == 0 and suits_wgmma
    columns = [c.tile_n, c.tile_n // max(c.threads // 128, 1)]  # Of a warpgroup, by the policy.
    met = {
        "unswizzled-n-major-b": has_wgmma and c.b_layout == "row" and any(n % 16 == 8 for n in columns),
        "warpgroups-swap-rows": has_wgmma and c.tile_m == c.threads == 256 and c.a_from == "shared",
        "warps-miss-columns": not has_wgmma and c.tile_m // 16 * (c.tile_n // 8) % (c.threads // 32) != 0,
        "k-tile-tail-dropped": c.tile_k % {"f16": 16, "bf16": 16, "tf32": 8}.get(c.a_type, 32) != 0,
        "persistent-drops-tiles": c.persistent and c.n > 8 * c.tile_n and -(-c.n // c.tile_n) % 8 != 0,
    }
    return {name for name, is_met in met.items() if is_met}


def in_tilelang(name: str, arch: str, release: str, issue: int) -> Bug:
    return Bug(
        name,
        "tilelang",
        arch,
        f"tilelang=={release}",
        WRONG,
        lambda c: tilelang_bugs(c) == {name},
        "tilelang==0.1.16",
        f"{TILELANG}/issues/{issue}",
    )


# fmt: off
FOUND_BEFORE = [
    Bug("fp4-eight-warps", "triton", "sm_90a", "triton==3.6.0", ("compile-error",),
        lambda c: c.b_type == "e2m1" and c.warps == 8 and not is_packed_along_mn(c)),
    Bug("mixed-fp8", "triton", "gfx942", "triton==3.6.0", WRONG, is_mixed_fp8, "triton==3.7.1"),
    Bug("kpack-small-k", "triton", "gfx942", "triton==3.6.0", WRONG,
        lambda c: c.kpack == 2 and c.tile_k <= 32 and not is_mixed_fp8(c), "triton==3.8.0"),
    Bug("tmem-load-race", "triton", "sm_100a", "triton==3.6.0", ("race",),
        lambda c: "tensor memory" in c.site and c.stages > 1 and c.dots == 1 and c.kernel == "dot", "triton==3.8.0"),
    Bug("wna16-k-tail", "vllm", "gfx942", "vllm==0.36.0", STRAY, lambda c: c.kernel == "moe_wna16" and c.k % c.tile_k),
    Bug("tile-k-over-block", "vllm", "gfx942", "vllm==0.36.0", WRONG,
        lambda c: c.kernel == "block_fp8" and c.tile_k > 128),
    Bug("int4-k-tail", "aiter", "gfx942", AITER, STRAY, lambda c: "B at moe_op_silu" in c.site and c.k % c.tile_k),
    Bug("permuted-n-scales", "ck", "gfx950", AITER, WRONG,
        lambda c: c.epilogue == "permute_n" and c.a_scale == "row" and c.atom_m == 16),
    Bug("rows-past-n", "ggml", "sm_80", GGML, STRAY, lambda c: c.experts == 0 and c.n % 4),
    Bug("grouped-swizzle", "cutlass", "sm_90a", CUTLASS, WRONG,
        lambda c: c.form == "grouped" and c.swizzle > 1 and c.host_shapes and c.m > c.tile_m),
]

FROM_REPORTS = [
    Bug("ping-pong-race", "triton", "gfx942", "triton==3.8.0", ("race",),
        lambda c: c.warps == 8 and c.stages == 2 and "LDS" in c.site, "triton==3.9.0", f"{TRITON}/issues/11696"),
    Bug("two-dots-one-sum", "triton", "sm_100a", "triton==3.6.0", (*WRONG, "race"),
        lambda c: c.dots == 2 and c.tile_m >= 64 and c.stages > 1, "triton==3.9.0", f"{TRITON}/issues/10821"),
    Bug("fp4-packed-along-mn", "triton", "sm_120a", "triton==3.8.0", (*WRONG, "compile-error"), is_packed_along_mn,
        "triton==3.9.0", f"{TRITON}/issues/11733"),
    Bug("stream-k-fixup-rows", "ggml", "sm_80", "llama-cpp-python==0.3.16", ("mismatch",),
        lambda c: c.experts > 0 and c.m > 64, GGML, f"{LLAMA}/pull/17089"),
    in_tilelang("unswizzled-n-major-b", "sm_90a", "0.1.11", 2593),
    in_tilelang("warpgroups-swap-rows", "sm_90a", "0.1.12", 2522),
    in_tilelang("warps-miss-columns", "sm_90a", "0.1.12", 2537),
    Bug("one-step-deadlock", "tilelang", "sm_90a", "tilelang==0.1.12", ("hang",),
        copies_one_run_once, "", f"{TILELANG}/issues/2566"),
    in_tilelang("k-tile-tail-dropped", "sm_80", "0.1.11", 2381),
    in_tilelang("persistent-drops-tiles", "sm_80", "0.1.11", 2433),
]
# fmt: on
