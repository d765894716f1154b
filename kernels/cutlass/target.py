"""CUTLASS's dense, grouped and mixed-input GEMMs, from its collective builders. gemm.cu is the host code."""

import functools
import itertools
import os
import struct
from pathlib import Path

from cutlass_space import DECOMPOSITIONS, MOST_GROUPS, RASTERS, declare_space

from tilefuzz import Build, Declare, Run, Tensor, hash_folder

TYPES = {"f32": "float", "i32": "int32_t", "i8": "int8_t", "f16": "cutlass::half_t", "bf16": "cutlass::bfloat16_t"}
TYPES |= {"tf32": "cutlass::tfloat32_t", "i4": "cutlass::int4b_t", "u4": "cutlass::uint4b_t"}
TYPES |= {x: f"cutlass::float_{x}_t" for x in ("e4m3", "e5m2", "e2m1")}


@functools.cache
def find_headers() -> Path | None:
    roots = [os.environ["CUTLASS_PATH"]] if "CUTLASS_PATH" in os.environ else [os.environ.get("CONDA_PREFIX"), "/usr"]
    folders = (Path(root).resolve() / "include" for root in roots if root)
    return next((folder for folder in folders if (folder / "cutlass/cutlass.h").exists()), None)


def declare(t: Declare) -> None:
    t.name("cutlass")
    t.archs("hopper", "blackwell", "blackwell_rtx")
    t.host_code()
    if find_headers() is None:
        t.unavailable("CUTLASS was not found: set CUTLASS_PATH to the folder that holds its include/")
    declare_space(t)
    operands = ["form", "scaling", "a_type", "b_type", "a_layout", "b_layout"]
    t.compile_together(same=[*operands, "tile_m", "tile_n", "k_bytes"], rename=["gemm_config", "run_gemm"])
    t.numerics(
        window="d_type == i32 ? 31 : is_fp8 or a_type == e2m1 ? 14 : 24",
        range="d_type == i32 ? i32 : f32",
        folds_scales="is_mixed",
        divides=False,
        rounds_to_nearest=True,
    )


def name_sm90_schedules(b: Build) -> tuple[str, str]:
    array = "PtrArray" if b["is_grouped"] else ""
    variant = b["schedule"].title() if b["schedule in (cooperative, pingpong)"] else ""
    loop = f"Kernel{array}Tma" if b["loads == tma"] else "KernelCpAsync"
    loop += "" if b["schedule == plain"] else "WarpSpecialized" + variant
    loop += "FP8FastAccum" if b["fast"] else "FP8Blockwise" if b["scaling == blockwise"] else ""
    if b["epilogue == direct"]:
        return loop, f"{array}NoSmemWarpSpecialized"
    return loop, f"{array}TmaWarpSpecialized" + (variant if array or variant == "Cooperative" else "")


def name_sm100_schedules(b: Build) -> tuple[str, str]:
    array = "PtrArray" if b["is_grouped"] else ""
    ctas = "2Sm" if b["schedule == pair"] else "1Sm"
    middle = {"none": ctas, "blockwise": f"Blockwise{ctas}", "block_scaled": f"{ctas}BlockScaled"}[b["scaling"]]
    middle += "MixedInput" if b["is_mixed"] else ""
    stores = "Tma" if b["epilogue == tma"] else "BlockwiseNoSmem" if b["scaling == blockwise"] else "NoSmem"
    return f"Kernel{array}TmaWarpSpecialized{middle}Sm100", f"{array}{stores}WarpSpecialized{ctas}"


def name_sm120_schedules(b: Build) -> tuple[str, str]:
    array = "PtrArray" if b["is_grouped"] else ""
    variant = b["schedule"].title()
    if b["scaling == blockwise"]:
        return f"KernelTmaWarpSpecializedBlockwise{variant}Sm120", "collective::EpilogueScheduleAuto"
    return f"Kernel{array}TmaWarpSpecialized{variant}", "collective::EpilogueScheduleAuto"


def define_operands(b: Build) -> None:
    block_scaled = b["scaling == block_scaled"]
    b.define("OPERATION", f"cutlass::arch::OpClass{'BlockScaled' if block_scaled else ''}TensorOp")
    for x in "abcd":
        element = TYPES[b[f"{x}_type"]]
        if block_scaled and x in "ab":
            family = "nv_float4" if b["a_scale_type == e4m3"] else f"mx_float{b['bits(a_type)']}"
            element = f"cutlass::{family}_t<{element}>"
        b.define(f"{x.upper()}_TYPE", element)
        b.define(f"{x.upper()}_LAYOUT", f"cutlass::layout::{'Row' if b[f'{x}_layout == row'] else 'Column'}Major")
        b.define(f"{x.upper()}_ALIGNMENT", b[f"128 / bits({x}_type)"])
    for macro in ("SUM_TYPE", "COMPUTE_TYPE"):
        b.define(macro, TYPES[b["d_type == i32 ? i32 : f32"]])
    b.define("BIAS", ["none", "row", "col"].index(b["bias"]))
    b.define("BIAS_TYPE", TYPES[b["bias_type"]])


def define_scales(b: Build) -> None:
    if b["scaling == block_scaled"]:
        b.define("BLOCK_SCALED", 1)
    if b["scaling == blockwise"]:
        b.define("BLOCKWISE", 1)
        b.define("SCALE_M", b["block_rows(a_scale)"])
        b.define("SCALE_N", b["block_rows(b_scale)"])
        b.define("SCALE_K", b["block_k(a_scale)"])
        b.define("A_SCALE_MAJOR", b["a_scale_major"])
        b.define("B_SCALE_MAJOR", b["b_scale_major"])
    if b["is_mixed"]:
        b.define("MIXED", b["(a_scale != none) + (a_zero != none)"])
    if b["is_mixed and a_scale != none and gpu.tcgen05"]:
        b.define("MIXED_SCALE_K", b["block_k(a_scale)"])


def build(b: Build) -> None:
    headers = find_headers()
    assert headers is not None
    b.source("gemm.cu", Path(__file__).with_name("gemm.cu").read_text())
    b.header("kernel.cuh", Path(__file__).with_name("kernel.cuh").read_text())
    b.include_path(str(headers))
    b.includes_hash(hash_folder(headers / "cutlass") + hash_folder(headers / "cute"))
    b.flag("-std=c++17")  # CUTLASS's own, and quicker.
    b.flag("--expt-relaxed-constexpr")
    b.define("NDEBUG", 1)
    b.refuse_errors("static assertion failed")
    b.instruction("wgmma" if b["gpu.wgmma"] else "tcgen05.mma" if b["gpu.tcgen05"] else "mma.sync")

    for name in ("tile_m", "tile_n", "tile_k", "cluster_m", "cluster_n", "stages", "stream_k"):
        b.define(name.upper(), b[name])
    b.define("GROUPED", b["is_grouped"])
    b.define("MOST_SHARED_BYTES", b["gpu.shared_bytes"])
    b.define("ARCH", f"cutlass::arch::Sm{b['sm']}")
    name_schedules = {90: name_sm90_schedules, 100: name_sm100_schedules}.get(b["sm"], name_sm120_schedules)
    for macro, schedule in zip(("SCHEDULE", "EPILOGUE"), name_schedules(b), strict=True):
        b.define(macro, schedule)
    define_operands(b)
    define_scales(b)


def along_lines(given: bytes, cols: int, bits: int) -> bytes:
    """A matrix of scales, transposed."""
    words = memoryview(given).cast("I") if bits == 32 else memoryview(given).cast("H")
    return b"".join(words[col::cols].tobytes() for col in range(cols))


def in_tiles(given: bytes, cols: int) -> bytes:
    """A matrix of one-byte scales, in tiles of 128 lines by 4."""
    rows, width = len(given) // cols, -(-cols // 4) * 4
    tiles = bytearray(-(-rows // 128) * 128 * width)
    for row in range(rows):
        line = given[row * cols : (row + 1) * cols].ljust(width, b"\0")
        start = row // 128 * 128 * width + row % 32 * 16 + row % 128 // 32 * 4
        for byte in range(4):
            tiles[start + byte : start + 128 * width : 512] = line[byte::4]
    return bytes(tiles)


def place_scales(r: Run, scales: Tensor | None, groups: list[int]) -> tuple[int, list[int]]:
    """Their address, and the bytes from there to each group's. Each group's are laid out as a matrix of their own."""
    if scales is None:
        return 0, [0] * len(groups)
    matrices, rows, cols = scales.shape
    counts = groups if groups and scales.name == "a_scale" else [rows] * matrices
    starts = [line * cols * scales.bits // 8 for line in itertools.accumulate(counts, initial=0)]
    if r[f"{scales.name[0]}_scale_major == K"]:
        return scales.address, starts
    given = scales.host_bytes()
    parts = [given[start:end] for start, end in itertools.pairwise(starts)]
    parts = [in_tiles(part, cols) if scales.bits == 8 else along_lines(part, cols, scales.bits) for part in parts]
    address = r.upload(f"the repacked {scales.name}", b"".join(parts))
    return address, list(itertools.accumulate(map(len, parts), initial=0))


def run(r: Run) -> None:
    a, b, c, d, bias, extents = map(r.tensor, ("a", "b", "c", "d", "bias", "groups"))
    assert a and b and d
    groups = list(memoryview(extents.host_bytes()).cast("i")) if extents else []
    scales = [place_scales(r, r.tensor(name), groups) for name in ("a_scale", "b_scale", "a_zero")]
    pointers = [x.address if x else 0 for x in (a, b, c, d)]
    pointers += [*(address for address, _ in scales), bias.address if bias else 0]
    shape = [r[name] for name in ("m", "n", "k", "batch")]
    strides = [
        stride for x in (a, b.T, c or d, d) for stride in (*x.strides[1:], x.strides[0] if r["batch > 1"] else 0)
    ]
    options = [r["split_k"], DECOMPOSITIONS.index(r["decomposition"]), r["deterministic"], RASTERS.index(r["raster"])]
    options += [r["swizzle"], r["block_k(a_scale)"], r["host_shapes"]]
    call = struct.pack("31q2dq", *pointers, *shape, *strides, *options, r["alpha"], r["beta"], len(groups))

    table = b""
    for index, rows in enumerate(groups):
        at_a, at_c, at_d = (sum(groups[:index]) * x.strides[1] * x.bits // 8 for x in (a, c or d, d))
        at_b = index * b.strides[0] * b.bits // 8
        table += struct.pack("7q", rows, at_a, at_b, at_c, at_d, scales[0][1][index], scales[1][1][index])
    r.call("run_gemm", call + table.ljust(MOST_GROUPS * struct.calcsize("7q"), b"\0"))
