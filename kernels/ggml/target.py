"""llama.cpp's quantised mul_mat and mul_mat_id, from your own checkout. mul_mat.cu is the host code that calls them."""

import struct
from pathlib import Path

from ggml_sources import add_ggml, find_ggml, find_hip

from tilefuzz import Build, Declare, Run

KEYS = ("b_type", "b_zero", "b_scale", "b_scale_type", "b_super_scale")
TYPES = {
    "q8_0": ("i8", "none", "1x32", "f16", "none"),
    "q4_0": ("u4", "midpoint", "1x32", "f16", "none"),
    "q4_1": ("u4", "offset", "1x32", "f16", "none"),
    "q5_0": ("u5", "midpoint", "1x32", "f16", "none"),
    "q5_1": ("u5", "offset", "1x32", "f16", "none"),
    "q4_K": ("u4", "offset", "1x32", "u6", "1x256"),
    "q5_K": ("u5", "offset", "1x32", "u6", "1x256"),
    "q6_K": ("u6", "midpoint", "1x16", "i8", "1x256"),
    "iq4_nl": ("iq4_nl", "none", "1x32", "f16", "none"),
    "mxfp4": ("e2m1", "none", "1x32", "e8m0", "none"),
}


def declare_weights(t: Declare) -> None:
    t.choice("type", TYPES)
    for place, key in enumerate(KEYS):
        t.choice(key, dict.fromkeys(values[place] for values in TYPES.values()))
        for name, values in TYPES.items():
            t.rule(f"type != '{name}' or {key} == '{values[place]}'", "each of ggml's types decodes in one way")
    t.derived_keys(*KEYS)
    t.choice("b_super_scale_type", ["f16"])
    t.choice("b_layout", ["col"])
    t.rule("k % (b_super_scale == none ? 32 : 256) == 0", "a row is whole blocks")


def declare(t: Declare) -> None:
    t.name("ggml")
    t.archs("mfma", "wmma", "sm_80+")
    t.host_code()
    if find_ggml() is None:
        t.unavailable("ggml was not found: set GGML_PATH to your checkout of llama.cpp")
    t.choice("a_type", ["f32"])
    t.choice("a_quantised", ["i8"])
    t.choice("a_quantised_scale", ["1x32"])
    declare_weights(t)
    t.rule(
        "type != mxfp4 or gpu.family != 'blackwell_rtx'", "there ggml quantises the activations to fp4 for some shapes"
    )
    for axis, tile in zip("mnk", (16, 64, 256), strict=True):  # ggml picks its own. Sizes are drawn around these.
        t.define(f"tile_{axis}", tile)
    t.range("batch", 1, 64)
    t.range("experts", 0, 512)
    t.range("top_k", 1, 16)
    t.choice("expert_inputs", ["token", "slot"])
    # For these, ggml multiplies a block's sum of A by its offset, and the two scales by each other, in f16.
    t.define("has_f16_products", "type in (q4_1, q5_1) and m <= 8")
    t.numerics(window="has_f16_products ? 11 : 24", range="has_f16_products ? f16 : f32", exact_sums=True)


def build(b: Build) -> None:
    ggml = find_ggml()
    assert ggml is not None
    if b["gpu.vendor == 'amd'"] and find_hip() is None:
        b.unrunnable(
            "HIP's headers were not found: install ROCm, or set HIP_PATH to a folder with include/hip/hip_fp8.h"
        )
    text = Path(__file__).with_name("mul_mat.cu").read_text()
    b.source("mul_mat.cu", f"#define WEIGHT_TYPE GGML_TYPE_{b['type'].upper()}\n{text}")
    add_ggml(b, ggml, b["type"])


def run(r: Run) -> None:
    tensors = [r.tensor(name) for name in (f"b:{r['type']}", "a", "topk_ids", "d")]
    sizes = ["m", "n", "k", "max(experts, batch)", "experts > 0 ? top_k : 0", "expert_inputs == slot ? top_k : 1"]
    if r["reproducing"]:
        backend = "hip" if r["gpu.vendor == 'amd'"] else "cuda"
        r.reproduce("flags", f' -L"$GGML_LIBRARIES" -lggml-base -lggml-{backend}')
    r.call("run_mul_mat", struct.pack("10q", *(x.address if x else 0 for x in tensors), *(r[size] for size in sizes)))
