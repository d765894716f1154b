"""AITER's Triton GEMMs, through its own wrappers: block-scaled fp8, and the stages of its fused MoE."""

import importlib
import importlib.util
import json
from pathlib import Path
from typing import Any

from tilefuzz import Declare, Settings

FIELDS = {"tile_m": "BLOCK_SIZE_M", "tile_n": "BLOCK_SIZE_N", "tile_k": "BLOCK_SIZE_K", "warps": "num_warps"}
FIELDS |= {"stages": "num_stages", "split_k": "NUM_KSPLIT"}
FILES = {
    "kernel == block_fp8": "gemm/{}-GEMM-A8W8_BLOCKSCALE*.json",
    "kernel != block_fp8 and is_fp8": "moe/{}-MOE-FP8_W8A8.json",
}
FILES |= {"b_type == u4": "moe/{}-MOE-INT4_W4A16.json", "b_type == u8": "moe/{}-MOE-INT8_W8A16.json"}
FILES |= {"bits(b_type) == 16": "moe/{}-MOE-DEFAULT.json"}
MODELS = {"cdna3": "MI300X", "cdna4": "MI350X"}


def find_configs() -> Path | None:
    spec = importlib.util.find_spec("aiter")
    return Path(spec.origin).parent / "ops/triton/configs" if spec and spec.origin else None


def shipped_ways(folder: Path) -> set[str]:
    ways = set()
    for (family, model), (use, pattern) in ((model, file) for model in MODELS.items() for file in FILES.items()):
        for entry in (
            entry for path in folder.glob(pattern.format(model)) for entry in json.loads(path.read_text()).values()
        ):
            tests = " and ".join(f"{key} == {entry.get(name, 1)}" for key, name in FIELDS.items())
            ways.add(f"(gpu.family == '{family}' and {use} and {tests})")
    return ways


def declare_operands(t: Declare) -> None:
    t.choice("a_type", ["f16", "bf16", "e4m3", "e4m3fnuz"])
    t.choice("b_type", ["f16", "bf16", "e4m3", "e4m3fnuz", "u4", "u8"])
    t.choice("d_type", ["f16", "bf16"])
    t.choice("a_scale_type", ["f32"])
    t.choice("b_scale_type", ["f32", "f16", "bf16"])
    t.choice("a_scale", ["none", "1x128"])
    t.choice("b_scale", ["none", "128x128", "1x32", "1x128"])
    t.choice("b_zero", ["none", "integer", "midpoint"])
    t.choice("b_layout", ["col"])
    t.build_keys("a_type", "b_type", "d_type", "b_scale", "b_zero", "expert_weights")
    t.define("is_fp8", "a_type in (e4m3, e4m3fnuz)")
    t.define("has_codes", "is_unsigned(b_type)")
    t.rule("not is_fp8 or gpu.fp8 == (a_type == e4m3 ? 'ocp' : 'fnuz')", "each GPU has one kind of fp8")
    t.rule("has_codes ? not is_fp8 : b_type == a_type", "only weights that are codes differ from A")
    t.rule("is_fp8 or d_type == a_type", "16-bit activations give outputs of their type")
    t.rule("b_scale_type == (has_codes ? a_type : f32)", "scales have the type that the wrapper takes")
    t.rule("(a_scale != none) == is_fp8 and (b_scale == 128x128) == is_fp8", "fp8 has block scales")
    t.rule(
        "(block_rows(b_scale) == 1) == has_codes and (b_zero != none) == has_codes", "codes have scales and zero points"
    )
    t.rule("not has_codes or (k % block_k(b_scale) == 0 and n % 8 == 0)", "a checkpoint has whole groups and words")


def declare(t: Declare) -> None:
    t.name("aiter")
    t.host_bound(8)
    t.archs(*MODELS)
    folder = find_configs()
    if folder is None:
        t.unavailable("AITER was not found: install amd-aiter in the Python that runs targets")
    declare_operands(t)
    t.choice("kernel", ["block_fp8", "moe", "moe_silu", "moe_gelu"])
    t.choice("shipped", [1, 0])
    t.choice("tile_m", [16, 32, 64, 128, 256])
    for key in ("tile_n", "tile_k"):
        t.choice(key, [32, 16, 64, 128, 256])
    t.choice("warps", [4, 2, 8])
    t.choice("stages", [2, 1, 3])
    t.choice("split_k", [1, 1, 2, 4, 7, 8, 14])
    t.choice("group_m", [1, 4, 8])
    t.choice("persistent", [0, 1])
    t.define("is_shipped", " or ".join(sorted(shipped_ways(folder))) if folder else 0)
    t.rule("shipped == is_shipped", "shipped says whether AITER has this tile for this kernel and GPU")
    t.rule(
        "kernel == block_fp8 ? is_fp8 and tile_k == 128 and not persistent : split_k == 1", "what each wrapper takes"
    )
    t.rule("kernel != moe_gelu or not has_codes", "this stage takes no codes")

    t.range("experts", 0, 512)
    t.range("top_k", 1, 16)
    t.choice("expert_inputs", ["token", "slot"])
    t.choice("expert_weights", ["none", "f32"])
    t.choice("activation", ["none", "silu", "gelu_tanh"])
    t.choice("gate", ["none", "halves"])
    t.derived_keys("activation", "gate")
    t.rule("(experts > 0) == (kernel != block_fp8)", "the MoE stages have experts")
    t.rule(
        "activation == (kernel == moe_silu ? silu : kernel == moe_gelu ? gelu_tanh : none)",
        "each stage has its activation",
    )
    t.rule("(gate == halves) == (kernel == moe_silu)", "SiLU is gated")
    t.rule(
        "activation == none or expert_weights == none",
        "a stage with an activation is a first one, which has no weights",
    )
    t.refusal(AssertionError, "GROUP_K must equal BLOCK_SIZE_K")
    t.numerics(window="is_fp8 ? gpu.fp8_sum_bits : 24", range="f32")


def operation(name: str) -> Any:
    return importlib.import_module(f"aiter.ops.triton.{name}")


def aligned(topk_ids: Any, experts: int, tile: int) -> list[Any]:
    """The sorted slots, each tile's expert, and their count. AITER's tests sort with torch too."""
    chosen = topk_ids.flatten().tolist()
    slots: list[int] = []
    owners: list[int] = []
    for expert in sorted(set(chosen)):
        slots += [slot for slot, each in enumerate(chosen) if each == expert]
        slots += [len(chosen)] * (-len(slots) % tile)
        owners += [expert] * (len(slots) // tile - len(owners))
    room = len(chosen) + experts * (tile - 1)
    lists = (slots + [len(chosen)] * (room - len(slots)), owners + [0] * (-(-room // tile) - len(owners)), [len(slots)])
    return [topk_ids.new_tensor(values) for values in lists]


def matmul(
    a: Any,
    b: Any,
    out: Any,
    a_scale: Any,
    b_scale: Any,
    b_zero: Any,
    topk_ids: Any,
    topk_weights: Any,
    settings: Settings,
) -> None:
    s, torch = settings, importlib.import_module("torch")
    config = {name: s[key] for key, name in FIELDS.items()} | {"GROUP_SIZE_M": s["group_m"], "matrix_instr_nonkdim": 16}
    if s["kernel"] == "block_fp8":
        gemm = operation("gemm_a8w8_blockscale").gemm_a8w8_blockscale
        gemm(a, b[0].T, a_scale, b_scale[0], out.dtype, out, config | {"cache_modifier": ""})
        return

    del config["NUM_KSPLIT"]
    weights = b.view(s["experts"], s["n"], -1) if s["b_type"] == "u4" else b.mT
    if b_zero is not None:
        b_zero = (b_zero[:, 0::2] | b_zero[:, 1::2] << 4 if s["b_type"] == "u4" else b_zero).to(torch.uint8)
    module = operation({"moe": "moe_op", "moe_silu": "moe_op_silu_fused", "moe_gelu": "moe_op_gelu"}[s["kernel"]])
    module.moe_set_use_persistent_kernel(bool(s["persistent"]))
    options = {"use_fp8_w8a8": bool(s["is_fp8"]), "use_int8_w8a16": s["b_type"] == "u8", "config": config}
    options["block_shape"] = [128, 128] if s["is_fp8"] else [0, s["block_k(b_scale)"]] if s["has_codes"] else None
    options["compute_type"] = getattr(importlib.import_module("triton.language"), str(out.dtype).removeprefix("torch."))
    if s["kernel"] != "moe_gelu":
        options |= {"B_zp": b_zero, "use_int4_w4a16": s["b_type"] == "u4"}
    options |= zip(
        ("sorted_token_ids", "expert_ids", "num_tokens_post_padded"),
        aligned(topk_ids, s["experts"], s["tile_m"]),
        strict=True,
    )
    getattr(module, f"fused_{s['kernel']}")(
        a,
        weights,
        out if s["kernel"] == "moe_silu" else out.view(s["m"], s["top_k"], -1),
        a_scale,
        b_scale,
        topk_weights=torch.ones_like(topk_ids, dtype=torch.float32) if topk_weights is None else topk_weights,
        topk_ids=topk_ids,
        mul_routed_weight=topk_weights is not None,
        top_k=s["expert_inputs == token ? top_k : 1"],  # The second stage has a row of A for each slot.
        **options,
    )
