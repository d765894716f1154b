"""Triton's tl.dot and tl.dot_scaled, compiled ahead of time. The kernels are in triton_kernels.py."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

from tilefuzz import Build, Declare, Tensor


def declare_config(t: Declare) -> None:
    t.choice("kernel", ["dot"] * 7 + ["dot_scaled"])
    t.choice("tile_m", [16, 32, 32, 64, 64, 128])
    t.choice("tile_n", [16, 32, 32, 64, 64, 128])
    t.choice("tile_k", [16, 32, 32, 64, 64, 128])
    t.choice("warps", [1, 2, 4, 4, 8])
    t.choice("stages", [1, 2, 2, 3])
    t.choice("split_k", [1, 1, 1, 2, 3])
    t.choice("descriptors", [0, 0, 0, 1])
    t.choice("edges", ["masked", "masked", "masked", "wrapped"])
    t.choice("dots", [1, 1, 1, 1, 1, 2])
    t.choice("matrix_instr_nonkdim", [0, 0, 16, 32])
    t.choice("kpack", [1, 1, 2])
    t.choice("waves_per_eu", [0, 0, 1, 2])
    t.choice("fp_fusion", [1, 1, 1, 0])
    t.rule(
        "gpu.vendor == 'amd' or (matrix_instr_nonkdim == 0 and kpack == 1 and waves_per_eu == 0)",
        "these options are AMD's",
    )
    t.define("is_rdna", "gpu.wmma")
    t.rule("matrix_instr_nonkdim == 0 or not is_rdna", "WMMA has one shape")
    t.rule("kpack == 1 or gpu.family in ('cdna2', 'cdna3')", "kpack is for gfx90a and gfx942")
    t.rule("matrix_instr_nonkdim <= min(tile_m, tile_n)", "a tile holds a whole instruction")
    t.rule("tile_m * tile_n <= 4096 * warps", "larger tiles spill, and take minutes to compile")
    t.rule("(tile_m + tile_n) * tile_k <= 4096 * warps", "larger tiles spill, and take minutes to compile")
    t.rule("tile_k >= 32 or bits(a_type) > 8", "8-bit operands need a K of 32")
    t.rule("kernel == dot or (split_k == 1 and not descriptors and tile_k >= 64)", "dot_scaled has one plain form")
    t.rule("(edges == masked and dots == 1) or (kernel == dot and not descriptors)", "these are for plain loads")


def declare_types(t: Declare) -> None:
    narrow = ["e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e2m1"]
    t.choice("a_type", ["f16", "f16", "f16", "bf16", "bf16", "bf16", "f32", "i8", "i8", *narrow])
    t.choice("b_type", ["f16", "bf16", "f32", "i8", *narrow])
    t.choice("d_type", ["f32", "f16", "bf16", "i32"])
    t.define("is_narrow", "bits(a_type) <= 8 and a_type != i8")
    t.rule("a_type == b_type or (is_narrow and bits(b_type) <= 8 and b_type != i8)", "only the narrow floats mix")
    t.rule("d_type != i32 or a_type == i8", "only integers sum to i32")
    t.rule("kernel == dot or is_narrow", "dot_scaled is for narrow floats")
    t.rule("kernel == dot or gpu.family != 'cdna3'", "Triton 3.6 does not support scales on both operands on gfx942")
    for key in ("a_type", "b_type"):
        t.rule(f"{key} != e2m1 or kernel == dot_scaled", "only dot_scaled takes fp4")
        t.rule(f"{key} not in (e4m3fnuz, e5m2fnuz) or gpu.fp8 == 'fnuz'", "FNUZ is gfx942's")
        t.rule(f"{key} not in (e4m3, e5m2) or gpu.fp8 != 'fnuz'", "gfx942's fp8 is FNUZ")
        t.rule(f"{key} != e4m3 or gpu.vendor == 'amd' or gpu.fp8 == 'ocp'", "e4m3 needs sm_89")


def declare_problem(t: Declare) -> None:
    t.choice("a_scale_type", ["f32", "e8m0"])
    for key in ("a_scale", "b_scale"):
        t.choice(key, ["none", "none", "none", "tensor", "row", "1x32", "1x64", "1x128", "32x32", "128x128"])
    t.build_keys("a_scale_type", "a_scale", "b_scale")
    t.rule("(a_scale_type == e8m0) == (kernel == dot_scaled)", "dot_scaled takes e8m0 scales, and dot f32")
    t.rule("kernel == dot or (a_scale == 1x32 and b_scale == 1x32)", "microscaling has blocks of 32")
    t.rule("block_k(a_scale) == block_k(b_scale)", "both operands' scales change at the same k")
    t.rule("kernel == dot_scaled or block_k(a_scale) % tile_k == 0", "a scale block holds whole tiles")
    t.rule("dots == 1 or block_k(a_scale) == 0", "both dots add to the same sums")
    t.rule("d_type != i32 or (a_scale == none and b_scale == none)", "an i32 output is not scaled")

    t.choice("a_layout", ["row", "row", "col"])
    t.choice("b_layout", ["col", "col", "row"])
    t.choice("d_layout", ["row", "row", "col"])
    t.range("k", 1, 131072)
    for operand in "abd":
        t.range(f"{operand}_pad", 0, 256)
    t.define("is_aligned", "descriptors or kernel == dot_scaled")
    t.rule("not is_aligned or a_layout == row or a_type == e2m1", "only fp4 is also packed along M")
    t.rule("not is_aligned or b_layout == col or b_type == e2m1", "only fp4 is also packed along N")
    t.rule("edges == masked or k % (tile_k * dots) == 0", "with no masks, K has whole steps")
    t.rule("kernel == dot or k % 32 == 0", "microscaling has whole blocks")
    t.rule("not is_aligned or lda * bits(a_type) % 128 == 0", "lines start at multiples of 16 bytes")
    t.rule("not is_aligned or ldb * bits(b_type) % 128 == 0", "lines start at multiples of 16 bytes")
    t.alignment(16)


def declare(t: Declare) -> None:
    t.name("triton")
    t.archs("mfma", "wmma", "sm_80+")
    if importlib.util.find_spec("triton") is None:
        t.unavailable("Python has no triton: install it, or activate the environment that has it")
    declare_config(t)
    declare_types(t)
    declare_problem(t)
    t.numerics(
        window="d_type == i32 ? 31 : is_narrow ? gpu.fp8_sum_bits : 24",
        range="d_type == i32 ? i32 : f32",
        folds_scales="kernel == dot_scaled",  # Where the hardware has no block scales, Triton folds them into bf16.
        divides=False,
        rounds_to_nearest=True,
        exact_sums="a_type == i8 or not gpu.inexact_sums",
    )


def launch(
    a: Tensor,
    b: Tensor,
    out: Tensor,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    workspace: Callable[[int, str], Tensor],
    settings: Build,
) -> None:
    kernels = importlib.import_module("triton_kernels")
    s = settings
    m, n, k, splits = s["m"], s["n"], s["k"], s["split_k"]
    tiles = s["ceil_div(m, tile_m) * ceil_div(n, tile_n)"]
    options: dict[str, Any] = {"BLOCK_M": s["tile_m"], "BLOCK_N": s["tile_n"], "BLOCK_K": s["tile_k"]}
    options |= {"num_warps": s["warps"], "num_stages": s["stages"], "enable_fp_fusion": bool(s["fp_fusion"])}
    if s["gpu.vendor == 'amd'"]:
        options |= {key: s[key] for key in ("matrix_instr_nonkdim", "kpack", "waves_per_eu")}

    if not s["is_rdna and a_type == f32"]:  # WMMA takes no f32.
        s.instruction(s["gpu.wmma ? 'v_wmma' : gpu.mfma ? 'v_mfma' : 'mma'"])

    if s["kernel == dot_scaled"]:
        strides = (s["lda"], s["ldb"], *out.stride())
        options |= {"A_ALONG_K": bool(s["a_layout == row"]), "B_ALONG_K": bool(s["b_layout == col"])}
        kernels.dot_scaled[(tiles,)](a, b, out, a_scale, b_scale, m, n, k, *strides, a.type, b.type, **options)
        return

    partials = workspace(splits * m * n, s["d_type == i32 ? i32 : f32"]) if splits > 1 else None
    kernels.dot[(tiles, splits)](
        a, b, partials or out, a_scale, b_scale, m, n, k, *a.stride(), *b.stride(),
        *((n, 1, m * n) if partials else (*out.stride(), 0)),
        *(scales.stride(0) if scales else 0 for scales in (a_scale, b_scale)),
        A_LINES=s["max(block_rows(a_scale), 1)"], B_LINES=s["max(block_rows(b_scale), 1)"],
        SCALE_K=s["block_k(a_scale)"], SPLIT_K=splits, DESCRIPTORS=s["descriptors"],
        WRAPS=s["edges == wrapped"], DOTS=s["dots"],
        SUMS=kernels.tl.int32 if a.type == "i8" else kernels.tl.float32, **options,
    )  # fmt: skip
    if partials:
        kernels.add_splits[(s["ceil_div(m * n, 256)"],)](partials, out, m, n, *out.stride(), SPLIT_K=splits, BLOCK=256)
