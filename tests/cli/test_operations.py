"""Quantised weights, experts and fused epilogues, through NumPy targets that share no code with the reference."""

import json
import subprocess

import pytest
from conftest import ROOT, TORCH_PYTHON, needs_torch, run_reproducer

TARGET = """
import gguf, numpy as np
from tilefuzz import Tensor

view = np.from_dlpack

def fields(words, bits):
    "Of each word along the last axis, lowest first."
    return (view(words)[..., None] >> np.arange(0, 32, bits) & (1 << bits) - 1).reshape(*words.shape[:-1], -1)

def declare(t):
    t.archs("cpu")
    t.choice("a_type", ["f32"])
    t.range("m", 1, 20)
    t.range("n", 1, 200)
    t.range("k", 1, 600)
    t.numerics(window=24, range="f32")
{declare}

def matmul(a: Tensor, m, n, k, settings, {parameters}):
{run}
"""


@pytest.fixture
def campaign(tilefuzz, tmp_path):
    def fuzz(choices, run, parameters="", declare=(), cases=150):
        lines = [f"t.choice({key!r}, {values.split()})" for key, values in choices.items()]
        parts = {"declare": [*lines, *declare], "run": run}
        parts = {name: "\n".join(f"    {line}" for line in text) for name, text in parts.items()}
        (tmp_path / "mine.py").write_text(TARGET.format(parameters=parameters, **parts))
        arguments = ["--device=emu:cpu", "--jobs=1", "--seed=1", "--cases", cases]
        return tilefuzz("fuzz", "mine.py", *arguments, env={"PYTHONPATH": str(ROOT / "kernels/ggml")})

    return fuzz


def assert_clean(run):
    assert (run.code, run.findings) == (0, []), run.stdout + run.stderr
    outputs = run.summary["targets"][0]["outputs"]
    assert outputs["checked"] > 3 * outputs["unchecked"]


def test_gguf_reads_our_blocks_as_the_reference_does(campaign):
    run = campaign(
        {},
        declare=["from target import declare_weights", "declare_weights(t)"],
        parameters="type",
        run=[
            "blocks = view(settings.tensor(f'b:{type}'))[0]",
            "weights = gguf.dequantize(blocks, gguf.GGMLQuantizationType[type.upper()])",
            "return (view(a).astype('f8') @ weights.T.astype('f8')).astype('f4')",
        ],
        cases=1500,
    )
    assert_clean(run)
    assert all(counts["cases"] > 0 for counts in run.summary["targets"][0]["values"]["type"].values())


UNPACKING = {
    # AutoAWQ reads a word's fields in this order.
    "awq": [
        "order = [0, 4, 1, 5, 2, 6, 3, 7]",
        "read = lambda name: fields(settings.tensor(name), 4).reshape(-1, n // 8, 8)[..., order].reshape(-1, n)",
        "codes, zeros = read('b:awq'), read('b_zero:awq')",
    ],
    "gptq": [
        "codes = fields(settings.tensor('b:gptq').T, 4)[0].T",
        "zeros = fields(settings.tensor('b_zero:gptq'), 4)[0]",
        "assert (fields(settings.tensor('b_zero:gptq_v1'), 4)[0] + 1 & 15 == zeros).all()",
    ],
}


@pytest.mark.parametrize("layout", UNPACKING)
def test_words_of_codes(campaign, layout):
    run = campaign(
        {"b_type": "u4", "b_scale": "1x32", "b_zero": "integer", "b_scale_order": "in_order permuted"},
        declare=["t.rule('n % 8 == 0 and k % 32 == 0', 'whole words')"],
        parameters="b_scale, g_idx",
        run=[
            *UNPACKING[layout],
            "block = np.arange(k) // 32 if g_idx is None else view(g_idx)[0]",
            "return (view(a).astype('f8') @ ((codes - zeros[block]) * view(b_scale).T[block])).astype('f4')",
        ],
    )
    assert_clean(run)


def test_scales_in_tiles_are_as_pytorch_blocks_them(campaign):
    run = campaign(
        {"b_scale": "1x16"},
        parameters="b, b_scale",
        run=[
            "padded = np.pad(view(b_scale), [(0, -n % 128), (0, -b_scale.shape[1] % 4)])",
            "tiles = padded.reshape(len(padded) // 128, 128, -1, 4).transpose(0, 2, 1, 3)",
            "blocked = tiles.reshape(-1, 4, 32, 4).transpose(0, 2, 1, 3)",
            "assert (view(settings.tensor('b_scale:128x4')).flatten() == blocked.flatten()).all()",
            "return (view(a).astype('f8') @ (view(b) * view(b_scale).astype('f8').T[np.arange(k) // 16])).astype('f4')",
        ],
    )
    assert_clean(run)


@pytest.mark.parametrize(
    ("layout", "words"), [("b:q4_k", "Did you mean"), ("b:q4_K", "u4 codes with an offset"), ("b:awq", "4 bits")]
)
def test_a_layout_that_does_not_fit_is_the_targets_mistake(campaign, layout, words):
    campaign({}, run=[f"settings.tensor({layout!r})"]).assert_error(2, layout, words)


@pytest.mark.parametrize(
    ("gate", "up", "rule"),
    [(0, 1, None), (1, 0, "The gate and the up half are swapped: the activation is applied to the wrong one.")],
)
def test_a_gated_layer_of_experts(campaign, gate, up, rule):
    run = campaign(
        {"activation": "silu", "gate": "halves", "expert_weights": "f32", "expert_outputs": "summed"},
        declare=["t.range('experts', 1, 9)", "t.range('top_k', 1, 3)"],
        parameters="b, topk_ids, topk_weights",
        run=[
            "halves = np.split(np.einsum('mk,mtkn->mtn', view(a).astype('f8'), view(b)[view(topk_ids)]), 2, -1)",
            f"gate, up = halves[{gate}], halves[{up}]",
            "return (gate * (1 + np.tanh(gate / 2)) / 2 * up * view(topk_weights)[..., None]).sum(1).astype('f4')",
        ],
    )
    if rule is None:
        assert_clean(run)
    else:
        assert [finding["diagnosis"]["rule"] for finding in run.findings] == [[rule]]


@pytest.mark.parametrize("choices", [{"activation": "none leaky"}, {"experts": "1 2"}, {"routing": "same"}])
def test_a_key_that_a_target_had_to_itself_stays_its_own(campaign, choices):
    (key,) = choices
    run = campaign(choices, parameters=f"b, {key}", run=["return view(a) @ view(b) + (m > 9)"], cases=40)
    assert [finding["signature"]["conditions"] for finding in run.findings] == [["m > 9"]]
    assert (key in run.case()["config"], key in run.case()["problem"]) == (True, False)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        ({"experts": 513}, "513"),
        ({"experts": 2, "top_k": 3}, "experts are all different"),
        ({"experts": 2, "gate": "halves"}, "a gate pairs"),
        ({"experts": 2, "activation": "swish"}, "silu"),
        ({"groups": [2, 2], "grouping": "along_k"}, "groups"),
    ],
)
def test_a_case_that_makes_no_sense(tilefuzz, write_case, problem, words):
    tilefuzz("replay", write_case("moe", b_layout="col", b_scale_type="f16", **problem)).assert_error(2, words)


@pytest.mark.parametrize("arch", ["gfx942", "sm_90a"])
def test_moe_is_clean(tilefuzz, arch):
    pins = [word for pin in ["m=1..40", "n=1..140", "k=0..300"] for word in ("--set", pin)]
    run = tilefuzz("fuzz", "moe", f"--device=emu:{arch}", *pins, "--cases", 300, "--seed", 1)
    assert (run.code, run.summary["cases"], run.summary["targets"][0]["unrunnable"]) == (0, 300, 0)


def test_a_reproducer_checks_both_outputs(tilefuzz, write_case):
    problem = {"experts": 2, "b_layout": "col", "b_scale_type": "f16", "d_type": "i8", "bias_type": "f32"}
    case = write_case("moe", top={"fault": "activation-ignored"}, activation="relu2", out_scale="row", **problem)
    run = tilefuzz("replay", case)
    reproducer = run.out / run.findings[0]["reproducer"]
    failed = run_reproducer(tilefuzz, reproducer, "gfx942")
    assert (failed.code, "out_scale[" in failed.stdout) == (1, True)
    patch = (ROOT / "kernels/moe/faults/activation-ignored.patch").read_text().splitlines()
    right, wrong = ("\n".join(line[1:] for line in patch if line.startswith(sign)) for sign in "-+")
    reproducer.write_text(reproducer.read_text().replace(wrong, right))
    assert run_reproducer(tilefuzz, reproducer, "gfx942").code == 0


QUANTISING = """
import torch

def declare(t):
    t.archs("cpu")
    t.choice("a_type", ["f32"])
    t.choice("d_type", ["i8"])
    t.choice("out_scale", ["row"])

def matmul(a, b):
    product = a @ b
    scale = product.abs().amax(1, keepdim=True).clamp(min=1e-10) / 127
    return (product / scale).round().to(torch.int8), 2 * scale
"""


@needs_torch
def test_a_python_reproducer_checks_both_outputs(tilefuzz, write_case, tmp_path):
    (tmp_path / "quantising.py").write_text(QUANTISING)
    case = write_case("quantising.py", "cpu", a_type="f32", d_type="i8", out_scale="row")
    run = tilefuzz("replay", case, env={"TILEFUZZ_PYTHON": TORCH_PYTHON})
    assert "out_scale[0][0]" in json.dumps(run.findings[0])
    reproducer = run.out / run.findings[0]["reproducer"]
    assert subprocess.run([TORCH_PYTHON, reproducer], capture_output=True).returncode == 1
    reproducer.write_text(reproducer.read_text().replace("2 * scale", "scale"))
    assert subprocess.run([TORCH_PYTHON, reproducer], capture_output=True).returncode == 0
