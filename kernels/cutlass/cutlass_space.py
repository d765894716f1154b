"""The configs and problems that CUTLASS's collective builders take, for SM90, SM100 and SM120."""

from tilefuzz import Declare

DECOMPOSITIONS = ["heuristic", "data_parallel", "split_k", "stream_k"]  # In the order of CUTLASS's enumerations.
RASTERS = ["heuristic", "along_m", "along_n"]
MOST_GROUPS = 32  # As in gemm.cu.


def declare_types(t: Declare) -> None:
    t.choice("form", ["dense", "dense", "grouped", "mixed_input"])
    t.define("is_grouped", "form == grouped")
    t.define("is_mixed", "form == mixed_input")
    t.define("is_sm120", "not gpu.wgmma and not gpu.tcgen05")
    t.choice("a_type", ["f16", "f16", "bf16", "e4m3", "e4m3", "e4m3", "e4m3", "e5m2", "i8", "tf32", "e2m1", "i4", "u4"])
    t.choice("b_type", ["f16", "bf16", "e4m3", "e4m3", "e5m2", "i8", "tf32", "e2m1"])
    t.choice("d_type", ["f32", "f16", "bf16", "i32"])
    t.define("is_fp8", "b_type in (e4m3, e5m2)")
    t.rule("is_mixed or (is_fp8 ? a_type in (e4m3, e5m2) : b_type == a_type)", "only the 8-bit floats mix")
    t.rule("not is_mixed or (a_type in (i4, u4, i8, e4m3) and bits(b_type) == 16)", "a narrow A is widened to B's type")
    t.rule("(d_type == i32) == (b_type == i8)", "integers sum to i32")
    t.rule("a_type != e2m1 or not gpu.wgmma", "fp4 needs Blackwell")
    t.rule("not is_sm120 or is_fp8 or b_type == e2m1", "SM120's builders take floats of 8 bits or fewer")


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
    t.define("tile_k", "k_bytes * 8 / bits(b_type)")
    t.define("stages", "stage_count")

    t.rule("scaling != blockwise or is_fp8", "blockwise scales are for fp8")
    t.rule("scaling != block_scaled or (not gpu.wgmma and (is_fp8 or a_type == e2m1))", "block scaling is Blackwell's")
    t.rule("a_type != e2m1 or scaling == block_scaled", "fp4 is block-scaled")
    t.rule("loads == tma or (gpu.wgmma and scaling == none and schedule != plain)", "SM90's cp.async schedules")
    t.rule("not fast or (gpu.wgmma and is_fp8 and scaling == none and loads == tma and schedule != plain)", "FastAccum")
    t.rule("schedule not in (cooperative, pair) or tile_m >= 128", "two halves have 64 rows each")
    t.rule("scaling != block_scaled or (tile_n % 64 == 0 or is_sm120)", "a tile holds whole tiles of scales")
    t.rule("scaling != block_scaled or k_bytes >= (is_sm120 ? 16 * bits(b_type) : 128)", "the same, along K")
    t.rule("gpu.wgmma or tile_n % (schedule == pair ? 32 : 16) == 0", "the shapes that CUTLASS has instructions for")
    t.rule("(schedule != pair or cluster_m > 1) and cluster_m * cluster_n <= 8", "a cluster holds its pairs")
    t.rule("loads == tma or (cluster_m * cluster_n == 1 and epilogue == direct)", "cp.async has no multicast")
    t.rule("epilogue == direct or (schedule != plain and tile_n % 16 == 0)", "the TMA epilogue's own limits")
    t.rule("max(stage_count, 2) * (tile_m + tile_n) * k_bytes <= (is_sm120 ? 90112 : 196608)", "the stages fit")
    t.rule("not stream_k or gpu.tcgen05 or schedule == cooperative", "with sums in registers, stream-K is cooperative")
    t.rule("gpu.tcgen05 or tile_m * tile_n <= (schedule == cooperative ? 32768 : 16384)", "the sums fit the registers")


def declare_generations(t: Declare) -> None:
    def on(gpu: str, rule: str, reason: str) -> None:
        t.rule(f"not {gpu} or ({rule})", reason)

    on("gpu.wgmma", "schedule != pair", "pairs are SM100's")
    on("gpu.wgmma", "scaling == none or schedule in (cooperative, pingpong)", "SM90's blockwise schedules")
    on("gpu.wgmma", "scaling == none or k_bytes >= 128", "SM90 promotes its sums every 128 of K, or more")
    on("gpu.wgmma", "scaling == none or stage_count == 0", "SM90's blockwise builder counts its own stages")
    on("gpu.tcgen05", "schedule in (specialized, pair)", "SM100's schedules")
    on("gpu.tcgen05", "schedule == pair or tile_m <= 128", "one CTA has at most 128 rows")
    on("gpu.tcgen05", "scaling != block_scaled or tile_m == (schedule == pair ? 256 : 128)", "128 rows a CTA")
    on("is_sm120", "schedule in (cooperative, pingpong) and epilogue == tma", "SM120's schedules")
    on("is_sm120", "cluster_m * cluster_n == 1", "SM120 has no multicast")
    on("is_sm120", "scaling != block_scaled or tile_m >= 128", "a tile holds whole tiles of scales")


def declare_refusals(t: Declare) -> None:
    """What CUTLASS was seen to refuse. A compile is dear, so these are seldom broken."""
    t.checked_rule("not gpu.wgmma or not is_mixed or b_layout == col", "beside a narrow A, SM90 takes B along K")
    t.checked_rule(
        "not gpu.wgmma or scaling == none or tile_m >= 128", "SM90's blockwise loop takes 128 rows at a time"
    )
    has_three = "stage_count != 2 and 3 * (tile_m + tile_n) * k_bytes < gpu.shared_bytes"
    t.checked_rule(f"schedule != plain or ({has_three})", "the plain schedule needs three stages")
    t.checked_rule("tile_n % (8 * cluster_m) == 0 or tile_n < 8 * cluster_m", "a cluster shares B's lines in eights")
    stages = "max(stage_count, 2) * (tile_m + tile_n) * k_bytes"
    t.checked_rule(f"epilogue == direct or {stages} + 2048 * bits(d_type) <= 224256", "the epilogue's stages fit too")
    t.define("copiers", "schedule == specialized ? 256 : 128")
    for layout, tile in (("a_layout == row", "tile_m"), ("b_layout == col", "tile_n")):
        whole_lines = f"{layout} or copiers % ceil_div({tile}, 8) == 0"
        rule = f"loads == tma or ({tile} * k_bytes % (16 * copiers) == 0 and ({whole_lines}))"
        t.checked_rule(rule, "cp.async's threads share a tile evenly")
    t.checked_rule("not gpu.tcgen05 or not is_mixed or tile_n <= 128", "SM100's mixed-input builder takes no more")
    t.checked_rule("not is_sm120 or tile_n % 32 == 0", "SM120's warps take 32 columns at a time")
    t.checked_rule("not is_sm120 or (tile_m + tile_n) * k_bytes <= 32768", "two stages fit beside the epilogue's")
    whole = "m % max(block_rows(a_scale), 1) == 0 and n % max(block_rows(b_scale), 1) == 0 and k % tile_k == 0"
    t.checked_rule(f"not is_sm120 or scaling != blockwise or ({whole})", "SM120 takes whole blocks of scales")


def declare_forms(t: Declare) -> None:
    t.range("groups", 0, MOST_GROUPS)
    t.choice("host_shapes", [1, 0])
    t.run_keys("host_shapes")
    t.rule("(groups > 0) == is_grouped", "a grouped GEMM has groups")
    t.rule("is_grouped or host_shapes", "only a grouped GEMM can do without its shapes on the host")
    t.rule("host_shapes or scaling != blockwise", "can_implement is to check the scales' shapes")
    t.rule("form == dense or (loads == tma and schedule != plain)", "these forms are warp-specialised, with TMA")
    t.rule("not is_grouped or gpu.tcgen05 or schedule in (cooperative, pingpong)", "the grouped schedules")
    t.rule("not is_grouped or (not stream_k and bias == none)", "groups have a scheduler of their own, and no bias")
    t.rule("not is_grouped or (a_layout == row and d_layout == row)", "each group's rows start at a whole line")
    t.rule("not is_grouped or block_rows(a_scale) <= 1", "no scale lies over two groups")
    t.rule("not is_mixed or (scaling == none and a_layout == row)", "the narrow operand runs along K")
    t.rule("not is_mixed or k_bytes >= 128", "it is widened in four steps or more")


def declare_scheduler(t: Declare) -> None:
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
    t.choice("a_scale_type", ["f32", "e8m0", "e4m3", "f16", "bf16"])
    t.rule("(bits(a_scale_type) == 8) == (scaling == block_scaled)", "block scaling has scales of one byte")
    t.rule("is_mixed ? a_scale_type == b_type : bits(a_scale_type) != 16", "a narrow A has scales of B's type")
    t.rule("a_scale_type != e4m3 or a_type == e2m1", "e4m3 scales are NVFP4's")
    for x, tile in (("a", "tile_m / (schedule == pair ? 2 : 1)"), ("b", "tile_n")):
        t.choice(f"{x}_scale", ["none", *blocks, "1x16"])
        t.choice(f"{x}_scale_major", ["MN", "K"])
        t.rule(f"scaling == blockwise or {x}_scale_major == MN", "only blockwise scales have two layouts")
        t.rule(f"scaling != block_scaled or {x}_scale == (a_scale_type == e4m3 ? 1x16 : 1x32)", "MX and NVFP4 blocks")
        t.rule(f"scaling != blockwise or {tile} % max(block_rows({x}_scale), 1) == 0", "CUTLASS asserts it")
    t.rule("is_mixed or (scaling == none) == (a_scale == none)", "a kernel has scales, or has none")
    t.rule("(scaling == none) == (b_scale == none)", "a kernel has scales, or has none")
    t.rule("is_mixed or block_k(a_scale) == block_k(b_scale)", "CUTLASS asserts it")
    t.rule("scaling != blockwise or (a_scale != 1x16 and tile_k % max(block_k(a_scale), 1) == 0)", "CUTLASS asserts it")
    t.rule("scaling != blockwise or gpu.tcgen05 or block_k(a_scale) == tile_k", "CUTLASS asserts it")

    t.choice("a_zero", ["none", "offset"])
    t.rule("a_zero == none or (is_mixed and a_scale != none)", "zeros go with a narrow A's scales")
    t.rule("not is_mixed or a_scale in (none, 1x64, 1x128, 1x256)", "each row has its own groups")
    t.rule("not is_mixed or block_k(a_scale) % tile_k == 0", "a group holds whole tiles")
    t.checked_rule("not is_mixed or a_scale == none or m % 8 == 0", "lines of scales are multiples of 16 bytes")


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
        "along_k or bits(b_type) == 16 or (gpu.tcgen05 and bits(b_type) >= 8 and tile_n % 128 == 0)", "MN-major types"
    )
    t.build_keys("a_type", "b_type", "d_type", "a_scale_type", "a_scale", "b_scale", "a_zero", "bias")
    t.build_keys("a_layout", "b_layout", "d_layout")
    t.range("batch", 1, 256)
    t.rule("batch == 1 or (not is_grouped and a_scale == none and bias == none)", "only A, B, C and D are batched here")
    # can_implement sees the extents, if they are on the host. It is not shown the leading dimensions or the pointers.
    for x, rows, cols in (("a", "m", "k"), ("b", "k", "n"), ("d", "m", "n")):
        t.range(f"{x}_pad", 0, 256)
        t.rule(f"{x}_pad * bits({x}_type) % 128 == 0", "lines start at multiples of 16 bytes")
        for layout, extent in (("row", cols), ("col", rows)):
            rule = f"{x}_layout != {layout} or {extent} * bits({x}_type) % 128 == 0"
            t.rule(rule if x == "d" else f"host_shapes or {rule}", "lines are multiples of 16 bytes")
            if x != "d":
                t.checked_rule(rule, "lines are multiples of 16 bytes")
    t.rule("n <= 65535 * 8", "the grid's second axis is limited")
    t.alignment(16)


def declare_space(t: Declare) -> None:
    declare_types(t)
    declare_kernel(t)
    declare_scheduler(t)
    declare_scales(t)
    declare_problem(t)
    declare_generations(t)
    declare_forms(t)
    declare_refusals(t)
