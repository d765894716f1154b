"""CUTLASS's SM90 and SM100 GEMMs, from its collective builders. gemm.cu is the host code that calls one."""

import functools
import os
import struct
from pathlib import Path

from tilefuzz import Build, Declare, Run, Tensor, hash_folder

TYPES = {"f32": "float", "i32": "int32_t", "i8": "int8_t", "f16": "cutlass::half_t", "bf16": "cutlass::bfloat16_t"}
TYPES |= {"tf32": "cutlass::tfloat32_t"} | {x: f"cutlass::float_{x}_t" for x in ("e4m3", "e5m2", "e2m1")}
DECOMPOSITIONS = ["heuristic", "data_parallel", "split_k", "stream_k"]  # In the order of CUTLASS's enumerations.
RASTERS = ["heuristic", "along_m", "along_n"]


@functools.cache
def find_headers() -> Path | None:
    roots = [os.environ["CUTLASS_PATH"]] if "CUTLASS_PATH" in os.environ else [os.environ.get("CONDA_PREFIX"), "/usr"]
    folders = (Path(root).resolve() / "include" for root in roots if root)
    return next((folder for folder in folders if (folder / "cutlass/cutlass.h").exists()), None)


def declare_types(t: Declare) -> None:
    t.choice("a_type", ["f16", "f16", "bf16", "e4m3", "e4m3", "e4m3", "e4m3", "e5m2", "i8", "tf32", "e2m1"])
    t.choice("b_type", ["f16", "bf16", "e4m3", "e4m3", "e5m2", "i8", "tf32", "e2m1"])
    t.choice("d_type", ["f32", "f16", "bf16", "i32"])
    t.define("is_fp8", "a_type in (e4m3, e5m2)")
    t.rule("is_fp8 ? b_type in (e4m3, e5m2) : b_type == a_type", "only the 8-bit floats mix")
    t.rule("(d_type == i32) == (a_type == i8)", "integers sum to i32")
    t.rule("a_type != e2m1 or gpu.tcgen05", "fp4 needs sm_100")


def declare_kernel(t: Declare) -> None:
    t.choice("scaling", ["none", "blockwise", "blockwise", "block_scaled"])
    t.choice("schedule", ["specialized", "cooperative", "cooperative", "pingpong", "plain", "pair"])
    t.choice("loads", ["tma", "tma", "tma", "cp_async"])
    t.choice("fast", [0, 1])
    t.choice("tile_m", [64, 128, 128, 256])
    t.choice("tile_n", [16, 8, 32, 48, 64, 64, 96, 128, 128, 192, 256])
    t.choice("k_bytes", [128, 128, 32, 64, 256])
    t.choice("cluster_m", [1, 1, 2, 2, 4])
    t.choice("cluster_n", [1, 1, 2, 4])
    t.choice("stage_count", [0, 0, 2, 3, 5])  # 0 is as many as fit.
    t.choice("epilogue", ["direct", "tma", "tma"])
    t.choice("stream_k", [0, 0, 1])
    t.define("tile_k", "k_bytes * 8 / bits(a_type)")
    t.define("stages", "stage_count")

    t.rule("scaling != blockwise or is_fp8", "blockwise scales are for fp8")
    t.rule("scaling != block_scaled or (gpu.tcgen05 and (is_fp8 or a_type == e2m1))", "block scaling needs sm_100")
    t.rule("a_type != e2m1 or scaling == block_scaled", "fp4 is block-scaled")
    t.rule("gpu.wgmma ? schedule != pair : schedule in (specialized, pair)", "each generation has its own schedules")
    t.rule("gpu.tcgen05 or scaling == none or schedule in (cooperative, pingpong)", "SM90's blockwise schedules")
    t.rule("loads == tma or (gpu.wgmma and scaling == none and schedule != plain)", "SM90's cp.async schedules")
    t.rule("not fast or (gpu.wgmma and is_fp8 and scaling == none and loads == tma and schedule != plain)", "FastAccum")
    t.rule("schedule not in (cooperative, pair) or tile_m >= 128", "two halves have 64 rows each")
    t.rule("gpu.wgmma or schedule == pair or tile_m <= 128", "one CTA has at most 128 rows")
    t.rule("gpu.tcgen05 or tile_m * tile_n <= (schedule == cooperative ? 32768 : 16384)", "the sums fit the registers")
    t.rule("scaling != block_scaled or tile_m == (schedule == pair ? 256 : 128)", "block scaling has 128 rows a CTA")
    t.rule("scaling != block_scaled or (tile_n % 64 == 0 and k_bytes >= 128)", "a tile holds whole tiles of scales")
    t.rule("gpu.tcgen05 or scaling == none or k_bytes >= 128", "SM90 promotes its sums every 128 of K, or more")
    t.rule("gpu.wgmma or tile_n % (schedule == pair ? 32 : 16) == 0", "the shapes that CUTLASS has instructions for")
    t.rule("(schedule != pair or cluster_m > 1) and cluster_m * cluster_n <= 8", "a cluster holds its pairs")
    t.rule("loads == tma or (cluster_m * cluster_n == 1 and epilogue == direct)", "cp.async has no multicast")
    t.rule("epilogue == direct or (schedule != plain and tile_n % 16 == 0)", "the TMA epilogue's own limits")
    t.rule("max(stage_count, 2) * (tile_m + tile_n) * k_bytes <= 196608", "the stages fit shared memory")
    t.rule("gpu.tcgen05 or scaling == none or stage_count == 0", "SM90's blockwise builder counts its own stages")
    t.rule("not stream_k or gpu.tcgen05 or schedule == cooperative", "on SM90, stream-K is cooperative")

    t.choice("raster", RASTERS)
    t.choice("swizzle", [1, 1, 2, 4, 8])
    t.choice("decomposition", DECOMPOSITIONS)
    t.choice("split_k", [1, 1, 2, 3, 4, 7])
    t.choice("deterministic", [1, 0])
    t.run_keys("raster", "swizzle", "decomposition", "split_k", "deterministic")
    t.rule("stream_k or (decomposition == heuristic and split_k == 1 and deterministic)", "these are stream-K's")
    t.rule("split_k == 1 or decomposition in (heuristic, split_k)", "splits are for split-K")


def declare_scales(t: Declare) -> None:
    blocks = [f"{rows}x{k}" for k in (128, 64, 32, 256) for rows in (1, 1, 4, 16, 32, 64, 128, 128, 256)]
    t.choice("a_scale_type", ["f32", "e8m0", "e4m3"])
    t.rule("(a_scale_type != f32) == (scaling == block_scaled)", "block scaling has scales of one byte")
    t.rule("a_scale_type != e4m3 or a_type == e2m1", "e4m3 scales are NVFP4's")
    for x, tile in (("a", "tile_m / (schedule == pair ? 2 : 1)"), ("b", "tile_n")):
        t.choice(f"{x}_scale", ["none", *blocks, "1x16"])
        t.choice(f"{x}_scale_major", ["MN", "K"])
        t.rule(f"(scaling == none) == ({x}_scale == none)", "a kernel has scales, or has none")
        t.rule(f"scaling == blockwise or {x}_scale_major == MN", "only blockwise scales have two layouts")
        t.rule(f"scaling != block_scaled or {x}_scale == (a_scale_type == e4m3 ? 1x16 : 1x32)", "MX and NVFP4 blocks")
        t.rule(f"scaling != blockwise or {tile} % max(block_rows({x}_scale), 1) == 0", "CUTLASS asserts it")
    t.rule("block_k(a_scale) == block_k(b_scale)", "CUTLASS asserts it")
    t.rule("scaling != blockwise or (a_scale != 1x16 and tile_k % max(block_k(a_scale), 1) == 0)", "CUTLASS asserts it")
    t.rule("scaling != blockwise or gpu.tcgen05 or block_k(a_scale) == tile_k", "CUTLASS asserts it")


def declare_problem(t: Declare) -> None:
    t.choice("alpha", [1, 1, 1, -1, 2, 3, 0])
    t.choice("beta", [0, 0, 1, -1, 2])
    t.choice("c", ["separate", "none", "in_place"])
    t.choice("bias", ["none", "none", "none", "row", "col"])
    t.rule("bias == none or epilogue == tma", "only the TMA epilogue fuses a bias")
    t.choice("a_layout", ["row", "row", "col"])
    t.choice("b_layout", ["col", "col", "row"])
    t.choice("d_layout", ["row", "col"])
    t.define("along_k", "a_layout == row and b_layout == col")
    t.rule(
        "along_k or bits(a_type) == 16 or (gpu.tcgen05 and bits(a_type) >= 8 and tile_n % 128 == 0)", "MN-major types"
    )
    t.build_keys("a_type", "b_type", "d_type", "a_scale_type", "a_scale", "b_scale", "bias")
    t.build_keys("a_layout", "b_layout", "d_layout")
    t.range("batch", 1, 256)
    t.rule("batch == 1 or (scaling == none and bias == none)", "this wrapper batches only A, B, C and D")
    # can_implement sees the extents. It is not shown the leading dimensions or the pointers.
    for x, rows, cols in (("a", "m", "k"), ("b", "k", "n"), ("d", "m", "n")):
        t.range(f"{x}_pad", 0, 256)
        t.rule(f"{x}_pad * bits({x}_type) % 128 == 0", "lines start at multiples of 16 bytes")
        for layout, extent in (("row", cols), ("col", rows)):
            rule = f"{x}_layout != {layout} or {extent} * bits({x}_type) % 128 == 0"
            (t.rule if x == "d" else t.checked_rule)(rule, "lines are multiples of 16 bytes")
    t.rule("n <= 65535 * 8", "the grid's second axis is limited")
    t.alignment(16)


def declare(t: Declare) -> None:
    t.name("cutlass")
    t.archs("hopper", "blackwell")
    t.host_code()
    if find_headers() is None:
        t.unavailable("CUTLASS was not found: set CUTLASS_PATH to the folder that holds its include/")
    declare_types(t)
    declare_kernel(t)
    declare_scales(t)
    declare_problem(t)
    t.numerics(
        window="d_type == i32 ? 31 : is_fp8 or a_type == e2m1 ? 14 : 24",
        range="d_type == i32 ? i32 : f32",
        folds_scales=False,
        divides=False,
        rounds_to_nearest=True,
    )


def name_schedules(b: Build) -> tuple[str, str]:
    """Of the main loop, and of the epilogue."""
    if b["gpu.tcgen05"]:
        ctas = "2Sm" if b["schedule == pair"] else "1Sm"
        middle = {"none": ctas, "blockwise": f"Blockwise{ctas}", "block_scaled": f"{ctas}BlockScaled"}[b["scaling"]]
        stores = "Tma" if b["epilogue == tma"] else "BlockwiseNoSmem" if b["scaling == blockwise"] else "NoSmem"
        return f"KernelTmaWarpSpecialized{middle}Sm100", f"{stores}WarpSpecialized{ctas}"
    variant = b["schedule"].title() if b["schedule in (cooperative, pingpong)"] else ""
    loop = "KernelTma" if b["loads == tma"] else "KernelCpAsync"
    loop += "" if b["schedule == plain"] else "WarpSpecialized" + variant
    loop += "FP8FastAccum" if b["fast"] else "FP8Blockwise" if b["scaling == blockwise"] else ""
    if b["epilogue == direct"]:
        return loop, "NoSmemWarpSpecialized"
    return loop, "TmaWarpSpecialized" + (variant if variant == "Cooperative" else "")


def build(b: Build) -> None:
    headers = find_headers()
    assert headers is not None
    b.source("gemm.cu", Path(__file__).with_name("gemm.cu").read_text())
    b.include_path(str(headers))
    b.includes_hash(hash_folder(headers / "cutlass") + hash_folder(headers / "cute"))
    b.flag("--expt-relaxed-constexpr")
    b.define("NDEBUG", 1)
    b.refuse_errors("static assertion failed")
    b.instruction("wgmma" if b["gpu.wgmma"] else "tcgen05.mma")

    for name in ("tile_m", "tile_n", "tile_k", "cluster_m", "cluster_n", "stages", "stream_k"):
        b.define(name.upper(), b[name])
    b.define("MOST_SHARED_BYTES", b["gpu.shared_bytes"])
    b.define("ARCH", f"cutlass::arch::Sm{b['sm']}")
    for macro, schedule in zip(("SCHEDULE", "EPILOGUE"), name_schedules(b), strict=True):
        b.define(macro, schedule)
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
        b.define(macro, TYPES[b["a_type == i8 ? i32 : f32"]])
    b.define("BIAS", ["none", "row", "col"].index(b["bias"]))
    b.define("BIAS_TYPE", TYPES[b["bias_type"]])
    if block_scaled:
        b.define("BLOCK_SCALED", 1)
    if b["scaling == blockwise"]:
        b.define("SCALE_M", b["block_rows(a_scale)"])
        b.define("SCALE_N", b["block_rows(b_scale)"])
        b.define("SCALE_K", b["block_k(a_scale)"])
        b.define("A_SCALE_MAJOR", b["a_scale_major"])
        b.define("B_SCALE_MAJOR", b["b_scale_major"])


def place_scales(r: Run, scales: Tensor | None) -> int:
    """Blockwise ones run along K, or along M or N. Those of block scaling lie in tiles of 128 lines by 4."""
    if scales is None or r[f"{scales.name}_major == K"]:
        return scales.address if scales else 0
    _, rows, cols = scales.shape
    if r["scaling == blockwise"]:
        words = memoryview(scales.host_bytes()).cast("I")
        return r.upload(f"the repacked {scales.name}", b"".join(words[col::cols].tobytes() for col in range(cols)))
    given, width = scales.host_bytes(), -(-cols // 4) * 4
    tiles = bytearray(-(-rows // 128) * 128 * width)
    for row in range(rows):
        line = given[row * cols : (row + 1) * cols].ljust(width, b"\0")
        start = row // 128 * 128 * width + row % 32 * 16 + row % 128 // 32 * 4
        for byte in range(4):
            tiles[start + byte : start + 128 * width : 512] = line[byte::4]
    return r.upload(f"the repacked {scales.name}", bytes(tiles))


def run(r: Run) -> None:
    a, b, c, d, bias = map(r.tensor, ("a", "b", "c", "d", "bias"))
    assert a and b and d
    pointers = [x.address if x else 0 for x in (a, b, c, d)]
    pointers += [
        place_scales(r, r.tensor("a_scale")),
        place_scales(r, r.tensor("b_scale")),
        bias.address if bias else 0,
    ]
    strides = [
        stride for x in (a, b.T, c or d, d) for stride in (*x.strides[1:], x.strides[0] if r["batch > 1"] else 0)
    ]
    scheduler = [r["split_k"], DECOMPOSITIONS.index(r["decomposition"]), r["deterministic"], RASTERS.index(r["raster"])]
    shape = [r[name] for name in ("m", "n", "k", "batch")]
    r.call(
        "run_gemm", struct.pack("28q2d", *pointers, *shape, *strides, *scheduler, r["swizzle"], r["alpha"], r["beta"])
    )
