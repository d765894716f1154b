"""vLLM's Triton GEMMs, through its own wrappers: block-scaled fp8, AWQ, GPTQ, and the stages of its fused MoE."""

import importlib
from typing import Any
from unittest import mock

from vllm_configs import FIELDS, find_layers, shipped_ways

from tilefuzz import Declare, Settings

LAYERS = "vllm.model_executor.layers"


def declare_config(t: Declare) -> None:
    t.choice("kernel", ["block_fp8", "awq", "gptq", "moe", "moe", "moe_wna16"])
    t.choice("shipped", [1, 0])
    t.choice("tile_m", [16, 32, 64, 128])
    for key in ("tile_n", "tile_k"):
        t.choice(key, [32, 16, 64, 128, 256])
    t.choice("warps", [4, 2, 8])
    t.choice("stages", [2, 1, 3, 4, 5])
    t.choice("group_m", [1, 4, 32])
    t.choice("split_k", [1, 2, 8])
    t.rule("kernel == awq or split_k == 1", "only AWQ's wrapper splits K")
    t.rule("kernel not in (awq, gptq) or (warps == 4 and stages == 2 and group_m == 1)", "these wrappers take no more")
    t.rule("kernel != gptq or (tile_m == 32 and tile_n == 32 and tile_k == 32)", "this wrapper picks its own tile")


def declare_operands(t: Declare) -> None:
    t.choice("a_type", ["f16", "bf16", "e4m3", "e4m3fnuz", "i8"])
    t.choice("b_type", ["f16", "bf16", "e4m3", "e4m3fnuz", "i8", "u4", "u8"])
    t.choice("d_type", ["f16", "bf16"])
    t.choice("a_scale_type", ["f32"])
    t.choice("b_scale_type", ["f32", "f16", "bf16"])
    t.choice("a_scale", ["none", "tensor", "row", "1x128"])
    t.choice("b_scale", ["none", "matrix", "row", "128x128", "1x32", "1x64", "1x128"])
    t.choice("b_zero", ["none", "integer", "midpoint"])
    t.choice("b_layout", ["col"])
    t.build_keys("a_type", "b_type", "d_type", "a_scale", "b_scale", "b_zero", "expert_weights", "bias")
    t.define("is_fp8", "a_type in (e4m3, e4m3fnuz)")
    t.define("has_codes", "kernel in (awq, gptq, moe_wna16)")
    t.rule("not is_fp8 or gpu.fp8 == (a_type == e4m3 ? 'ocp' : 'fnuz')", "each GPU has one kind of fp8")
    t.rule(
        "has_codes == is_unsigned(b_type) and (has_codes or b_type == a_type)",
        "only weights that are codes differ from A",
    )
    t.rule("bits(a_type) == 8 ? not has_codes : d_type == a_type", "16-bit activations give outputs of their type")
    t.rule("kernel != block_fp8 or is_fp8", "it is for fp8")
    t.rule("bits(a_type) == 16 or tile_k >= 32", "Triton's dot takes no less of 8-bit operands")
    t.rule("b_type != u8 or kernel == moe_wna16", "the dense wrappers take 4 bits")
    t.rule("b_scale_type == (has_codes ? a_type : f32)", "scales have the type that the wrapper takes")
    t.rule("(a_scale == none) == (bits(a_type) == 16)", "8-bit activations have scales")
    t.rule("kernel != block_fp8 or a_scale == 1x128", "it is for block scales")
    t.rule(
        "has_codes ? b_scale in (1x32, 1x64, 1x128) "
        ": b_scale == (a_scale == 1x128 ? 128x128 : a_scale == tensor ? matrix : a_scale)",
        "the scales of A and B go together",
    )
    t.rule(
        "has_codes ? b_zero == integer or (b_zero == midpoint and kernel != awq) : b_zero == none",
        "codes have zero points",
    )
    t.rule("not has_codes or (k % block_k(b_scale) == 0 and n % 8 == 0)", "a checkpoint has whole groups and words")


def declare(t: Declare) -> None:
    t.name("vllm")
    t.host_bound(8)
    t.archs("sm_80+", "mfma", "wmma")
    if find_layers() is None:
        t.unavailable("vLLM was not found: install it in the Python that runs targets")
    declare_config(t)
    declare_operands(t)
    t.define("has_fp8_blocks", "is_fp8 and a_scale == 1x128")
    t.define("is_shipped", " or ".join(f"({way})" for way in shipped_ways()))
    t.rule("shipped == is_shipped", "shipped says whether vLLM has this tile for this kernel and GPU")
    t.range("experts", 0, 512)
    t.range("top_k", 1, 16)
    t.choice("absent_experts", ["none", "none", "zeros"])
    t.choice("expert_inputs", ["token", "slot"])
    t.choice("expert_weights", ["none", "f32"])
    t.choice("bias", ["none", "none", "expert"])
    t.rule("(experts > 0) == (kernel in (moe, moe_wna16))", "the MoE stages have experts")
    t.rule("bias == none or kernel == moe", "only this stage takes a bias")
    # AWQ's wrapper sums in the output's type.
    t.numerics(window="kernel == awq ? 8 : is_fp8 ? gpu.fp8_sum_bits : 24", range="kernel == awq ? d_type : f32")


def config_of(s: Settings) -> dict[str, int]:
    return {name: s[key] for key, name in FIELDS.items()} | {"GROUP_SIZE_M": s["group_m"]}


def repacked(s: Settings, name: str) -> Any:
    tensor = s.tensor(name)
    assert tensor is not None
    return tensor.torch()


def side_by_side(codes: Any, bits: int, dtype: Any) -> Any:
    """Along the last axis, lowest first."""
    torch = importlib.import_module("torch")
    shifts = torch.arange(0, 8 * dtype.itemsize, bits, device=codes.device)
    return (codes.long().unflatten(-1, (-1, len(shifts))) << shifts).sum(-1).to(dtype)


def codes_of(s: Settings) -> Any:
    """B, as [matrix][n][k]."""
    torch = importlib.import_module("torch")
    data = repacked(s, "b")
    if s["b_type"] == "u8":
        return data.mT
    return torch.stack([data & 15, data >> 4], -1).reshape(-1, s["n"], s["k"])


def block_fp8(a: Any, b: Any, a_scale: Any, b_scale: Any, out: Any, s: Settings) -> Any:
    utils = importlib.import_module(f"{LAYERS}.quantization.utils.fp8_utils")
    with mock.patch.object(
        utils, "get_w8a8_block_fp8_configs", return_value={1: config_of(s)}
    ):  # As a tuned file does.
        return utils.w8a8_triton_block_scaled_mm(a, b[0].T, a_scale, b_scale[0], [128, 128], out.dtype)


def awq(a: Any, b_scale: Any, s: Settings) -> Any:
    gemm = importlib.import_module(f"{LAYERS}.quantization.awq_triton").awq_gemm_triton
    weights, zeros = repacked(s, "b:awq")[0], repacked(s, "b_zero:awq")[0]
    return gemm(a, weights, b_scale[0].T.contiguous(), zeros, s["split_k"], s["tile_m"], s["tile_n"], s["tile_k"])


def gptq(a: Any, b_scale: Any, s: Settings) -> Any:
    gemm = importlib.import_module("vllm.model_executor.kernels.linear.mixed_precision.triton_w4a16").triton_w4a16_gemm
    weights = side_by_side(codes_of(s)[0].T, 4, importlib.import_module("torch").int32)
    zeros = repacked(s, "b_zero:gptq")[0] if s["b_zero"] == "integer" else None
    return gemm(a, weights.contiguous(), b_scale[0].T.contiguous(), zeros, s["block_k(b_scale)"])


def aligned(topk_ids: Any, tile: int) -> list[Any]:
    """As moe_align_block_size, which is compiled code: the sorted slots, each tile's expert, and their count."""
    experts = topk_ids.flatten().tolist()
    slots: list[int] = []
    owners: list[int] = []
    for expert in sorted(set(experts)):
        slots += [slot for slot, each in enumerate(experts) if each == expert]
        slots += [len(experts)] * (-len(slots) % tile)
        owners += [expert] * (len(slots) // tile - len(owners))
    return [topk_ids.new_tensor(values) for values in (slots, owners, [len(slots)])]


def matmul(
    a: Any,
    b: Any,
    out: Any,
    a_scale: Any,
    b_scale: Any,
    b_zero: Any,
    bias: Any,
    topk_ids: Any,
    topk_weights: Any,
    settings: Settings,
) -> Any:
    s = settings
    if s["kernel"] == "block_fp8":
        return block_fp8(a, b, a_scale, b_scale, out, s)
    if s["kernel"] in ("awq", "gptq"):
        return (awq if s["kernel"] == "awq" else gptq)(a, b_scale, s)

    torch, moe = importlib.import_module("torch"), importlib.import_module(f"{LAYERS}.fused_moe.fused_moe")
    compute_type = getattr(importlib.import_module("triton.language"), str(out.dtype).removeprefix("torch."))
    # The second stage has a row of A for each slot, and calls that a top_k of 1.
    routing = [
        topk_weights,
        *aligned(topk_ids, s["tile_m"]),
        topk_weights is not None,
        s["expert_inputs == token ? top_k : 1"],
    ]
    c = out.view(s["m"], s["top_k"], s["n"])
    if s["kernel"] == "moe_wna16":
        bits = s["bits(b_type)"]
        weights = side_by_side(codes_of(s), bits, torch.uint8)
        zeros = None if b_zero is None else side_by_side(b_zero.mT, bits, torch.uint8).mT.contiguous()
        options = [config_of(s) | {"SPLIT_K": 1}, compute_type, bits == 8, bits == 4, [0, s["block_k(b_scale)"]]]
        return moe.invoke_fused_moe_wna16_triton_kernel(a, weights, c, b_scale, zeros, *routing, *options)
    if s["a_scale"] == "tensor":
        a_scale, b_scale = a_scale.flatten(), b_scale.flatten().contiguous()
    kinds = [bool(s["is_fp8"]), s["a_type"] == "i8", False, False, s["a_scale"] == "row"]
    blocks = [128, 128] if s["a_scale"] == "1x128" else None
    return moe.invoke_fused_moe_triton_kernel(
        a,
        b.mT,
        c,
        a_scale,
        b_scale,
        *routing,
        config_of(s),
        compute_type,
        *kinds,
        blocks,
        None if bias is None else bias[:, 0],
    )
