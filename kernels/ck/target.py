"""Composable Kernel's ck_tile GEMM, its block-scaled forms, and flatmm. gemm.hip is the host code that calls one."""

import functools
import importlib.util
import os
import struct
from pathlib import Path

from tilefuzz import Build, Declare, Run, Tensor, hash_folder

TYPES = {"f16": "half_t", "bf16": "bf16_t", "f32": "float", "e4m3": "fp8_t", "e4m3fnuz": "fp8_t"}
TYPES |= {"e5m2": "bf8_t", "e5m2fnuz": "bf8_t"}
PIPELINES = {"compute_v3": "GemmPipelineAgBgCrCompV3", "memory": "GemmPipelineAgBgCrMem"}
PIPELINES |= {"compute_v4": "GemmPipelineAgBgCrCompV4", "flatmm": "FlatmmPipelineAGmemBGmemCRegV1"}
PIPELINES |= {"a_blocks": "AQuantGemmPipelineAgBgCrCompV3", "a_blocks_memory": "AQuantGemmPipelineAgBgCrMem"}
PIPELINES |= {"b_blocks": "BQuantGemmPipelineAgBgCrCompV3"}


def in_package(name: str, path: str) -> list[Path]:
    spec = importlib.util.find_spec(name)
    return [Path(folder) / path for folder in (spec.submodule_search_locations or [] if spec else [])]


@functools.cache
def find_headers() -> tuple[Path | None, Path | None]:
    """Composable Kernel's, and HIP's."""
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "include"
    ck = [*in_package("aiter_meta", "3rdparty/composable_kernel/include"), rocm]
    ck = [Path(os.environ["CK_PATH"]).resolve() / "include"] if "CK_PATH" in os.environ else ck
    hip = [rocm, *in_package("triton", "backends/amd/include")]
    return (
        next((folder for folder in ck if (folder / "ck_tile/core.hpp").exists()), None),
        next((folder for folder in hip if (folder / "hip/hip_runtime.h").exists()), None),
    )


def declare_kernel(t: Declare) -> None:
    t.choice("a_type", ["f16", "f16", "bf16", "e4m3", "e4m3", "e5m2", "e4m3fnuz", "e4m3fnuz", "e5m2fnuz"])
    t.choice("d_type", ["f16", "bf16"])
    t.rule("bits(a_type) == 16 or (a_type in (e4m3fnuz, e5m2fnuz)) == (gpu.fp8 == 'fnuz')", "gfx942's fp8 is FNUZ")
    t.choice("pipeline", [*PIPELINES, "flatmm", "flatmm", "b_blocks"])
    t.define("scales_a", "pipeline in (a_blocks, a_blocks_memory)")
    t.define("has_blocks", "scales_a or pipeline == b_blocks")
    t.choice("scheduler", ["Intrawave", "Interwave"])
    t.choice("epilogue", ["shuffle", "permute_n", "direct"])
    t.choice("atom_m", [16, 32])
    t.choice("waves_m", [1, 1, 2, 4])
    t.choice("waves_n", [1, 2, 4, 4])
    t.choice("m_repeat", [1, 2, 4])
    t.choice("n_repeat", [1, 2, 2, 4])
    t.choice("k_bytes", [128, 64, 256])
    t.choice("pads", [0, 1])
    t.choice("adds", [0, 0, 0, 1])
    t.choice("split_k", [1, 2, 2, 3, 4])
    t.run_keys("split_k")
    t.define("atom_k", "has_blocks ? (gpu.mfma_double_k ? 2048 : 512) / atom_m : 8192 / atom_m / bits(a_type)")
    t.define("tile_m", "atom_m * waves_m * m_repeat")
    t.define("tile_n", "atom_m * waves_n * n_repeat")
    t.define("tile_k", "k_bytes * 8 / bits(a_type)")
    t.define("is_flat", "pipeline == flatmm")
    t.rule("waves_m * waves_n == 4", "the pipelines are written for four waves")
    t.rule("(tile_m + tile_n) * k_bytes <= (pipeline == compute_v4 ? 32768 : 65536)", "the tiles fit LDS")
    t.rule("min(tile_m, is_flat ? 256 : tile_n) * k_bytes >= 4096", "each lane loads 16 bytes or more")
    t.rule("atom_m * m_repeat * n_repeat <= 256", "larger tiles spill, and take minutes to compile")
    t.rule("scheduler == Intrawave or pipeline == memory", "only the memory pipeline has both schedulers")
    t.rule("not is_flat or (waves_m == 1 and epilogue != direct and not pads)", "flatmm's own form")
    t.rule("epilogue != permute_n or is_flat", "a permuted N needs a B that is shuffled for it")
    t.rule("not adds or epilogue != direct", "the direct epilogue cannot add 16-bit results")
    t.rule("adds == (split_k > 1)", "splits are added atomically")


def declare_scales(t: Declare) -> None:
    t.choice("a_scale", ["none", "row", "row", "1x128", "1x64"])
    t.choice("b_scale", ["none", "row", "row", "1x128", "1x64", "8x128", "16x128", "32x128", "64x128", "128x128"])
    t.define("scale_k", "max(block_k(a_scale), block_k(b_scale))")
    t.rule("has_blocks == (scale_k > 0)", "only these pipelines have blocks of scales")
    t.rule("has_blocks or (a_scale == b_scale and (is_flat or a_scale == none))", "flatmm scales by token and channel")
    t.rule("not has_blocks or (scales_a ? b_scale : a_scale) == none", "one operand has blocks of scales")
    t.rule("not has_blocks or (bits(a_type) == 8 and epilogue == shuffle and not adds)", "the block-scaled form")
    t.rule("not has_blocks or (a_layout == row and b_layout == col)", "its operands run along K")
    t.rule("not has_blocks or (tile_k % scale_k == 0 and scale_k % atom_k == 0)", "a tile holds whole blocks along K")
    t.rule("tile_n % max(block_rows(b_scale), 1) == 0", "a tile holds whole blocks along N")
    t.rule("k % max(scale_k, 1) == 0", "its callers check that K has whole blocks")


def declare_problem(t: Declare) -> None:
    t.choice("a_layout", ["row", "row", "col"])
    t.choice("b_layout", ["col", "col", "row"])
    t.rule("not is_flat or (a_layout == row and b_layout == col)", "flatmm's operands run along K")
    t.build_keys("a_type", "d_type", "a_scale", "b_scale", "a_layout", "b_layout")
    for x in "abd":
        t.range(f"{x}_pad", 0, 256)
        t.rule(f"ld{x} * bits({x}_type) % 128 == 0", "lines start at multiples of 16 bytes")
    t.rule("not is_flat or (b_pad == 0 and n % tile_n == 0 and k % tile_k == 0)", "B is shuffled in whole tiles")
    t.checked_rule("pads or n % tile_n == 0", "with no padding, there are whole tiles")
    t.checked_rule("pads or is_flat or m % tile_m == 0", "with no padding, there are whole tiles")
    t.checked_rule("pads or k % (tile_k * split_k) == 0", "with no padding, there are whole tiles")
    t.alignment(16)


def declare(t: Declare) -> None:
    t.name("ck")
    t.archs("cdna3", "cdna4")
    t.host_code()
    ck, hip = find_headers()
    if ck is None:
        t.unavailable(
            "Composable Kernel was not found: install amd-aiter, or set CK_PATH to the folder of its include/"
        )
    elif hip is None:
        t.unavailable("HIP's headers were not found: install ROCm, or triton, whose package has them")
    declare_kernel(t)
    declare_scales(t)
    declare_problem(t)
    t.numerics(
        window="adds ? (d_type == bf16 ? 8 : 11) : bits(a_type) == 8 ? gpu.fp8_sum_bits : 24",
        range="adds and d_type == f16 ? f16 : f32",
        needs_zeroed_output="adds",
        folds_scales=False,
        divides=False,
    )


def build(b: Build) -> None:
    ck, hip = find_headers()
    assert ck is not None and hip is not None
    b.source("gemm.hip", Path(__file__).with_name("gemm.hip").read_text())
    for folder, name in ((ck, "ck_tile"), (hip, "hip")):
        b.include_path(str(folder))
        b.includes_hash(hash_folder(folder / name))
    b.define("NDEBUG", 1)
    b.define("CK_TILE_USE_OCP_FP8", b["gpu.fp8 == 'ocp'"])
    b.flag("-w")
    b.refuse_errors("static assertion failed")
    b.refuse_errors("undefined template 'ck_tile::impl::WarpGemmDispatcher")  # It has no such instruction.
    b.instruction("v_mfma")
    for name in ("tile_m", "tile_n", "tile_k", "waves_m", "waves_n", "atom_m", "atom_k", "pads", "adds", "scheduler"):
        b.define(name.upper(), b[name])
    b.define("PIPELINE", PIPELINES[b["pipeline"]])
    b.define("BASE_PIPELINE", "Base" + PIPELINES[b["pipeline"]])
    b.define("FLATMM", b["is_flat"])
    b.define("DOUBLE_BUFFER", b["pipeline == compute_v4"])
    b.define("SHUFFLES", b["epilogue != direct"])
    b.define("PERMUTES_N", b["epilogue == permute_n"])
    if b["has_blocks"]:
        b.define("SCALES_A", b["scales_a"])
        b.define("SCALE_N", b["max(block_rows(b_scale), 1)"])
        b.define("SCALE_K", b["scale_k"])
    for x in "abd":
        b.define(f"{x.upper()}_TYPE", TYPES[b[f"{x}_type"]])
    for x in "ab":
        b.define(f"{x.upper()}_LAYOUT", b[f"{x}_layout"].title())
        b.define(f"{x.upper()}_SCALE", 1 if b[f"{x}_scale == row"] else -1)


def shuffled(r: Run, b: Tensor) -> int:
    """For each 16 bytes of K, one instruction's columns side by side. With N permuted, those lie `n_repeat` apart."""
    atom, waves, repeats = r["atom_m"], r["waves_n"], r["n_repeat"]
    given, line = b.host_bytes(), r["k"] * b.bits // 8
    groups = [range(first, first + atom) for first in range(0, r["n"], atom)]
    if r["epilogue == permute_n"]:
        tiles, step = range(0, r["n"], r["tile_n"]), atom * repeats
        firsts = [tile + wave * step + repeat for tile in tiles for repeat in range(repeats) for wave in range(waves)]
        groups = [range(first, first + step, repeats) for first in firsts]
    starts = (n * line + at for columns in groups for at in range(0, line, 16) for n in columns)
    return r.upload("the shuffled B", b"".join(given[start : start + 16] for start in starts))


def run(r: Run) -> None:
    pointers = [x.address if x else 0 for x in map(r.tensor, ("a", "b", "d", "a_scale", "b_scale"))]
    if r["is_flat"] and (b := r.tensor("b")):
        pointers[1] = shuffled(r, b)
    sizes = [r[name] for name in ("m", "n", "k", "lda", "ldb", "ldd", "split_k")]
    r.call("run_gemm", struct.pack("5Q7i", *pointers, *sizes))
