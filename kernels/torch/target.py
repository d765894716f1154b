"""PyTorch's matmuls: mm, addmm, bmm, baddbmm, _int_mm, _scaled_mm, and torch.compile's templates."""

import functools
import importlib
import importlib.util
from typing import Any

from tilefuzz import Declare, Refused, Settings

FNUZ = ["e4m3fnuz", "e5m2fnuz"]
# What PyTorch says when it declines arguments. Any other exception is a finding.
REFUSALS = (
    r"[Ee]xpected|must |needs? to be|should be|[Nn]ot (been )?(supported|implemented)|[Uu]nsupported|[Oo]nly "
    r"|[Ii]nvalid scaling|CUBLAS_STATUS_NOT_SUPPORTED"
)


def declare_ops(t: Declare) -> None:
    t.choice("op", ["mm", "mm", "addmm", "addmm", "bmm", "baddbmm", "int_mm", "scaled_mm", "scaled_mm", "scaled_mm"])
    t.choice("compiled", [0] * 11 + [1])
    t.choice("use_out", [0, 1])
    t.choice("library", ["cublas", "cublaslt"])
    t.choice("fast", [0, 1])  # TF32 for f32, and fast accumulation for fp8.
    t.choice("a_type", ["f16", "f16", "bf16", "bf16", "f32", "i8", "e4m3", "e4m3", "e5m2", *FNUZ])
    t.choice("b_type", ["f16", "bf16", "f32", "i8", "e4m3", "e5m2", *FNUZ])
    t.choice("d_type", ["f32", "f16", "bf16", "i32", "e4m3", "e5m2"])
    t.choice("c_type", ["f32", "f16", "bf16"])
    t.choice("bias_type", ["f32", "f16", "bf16"])
    t.define("is_fp8", "bits(a_type) == 8 and a_type != i8")
    t.define("adds", "op in (addmm, baddbmm)")
    t.rule("(op == scaled_mm) == is_fp8 and (op == int_mm) == (a_type == i8)", "fp8 and i8 have ops of their own")
    t.rule("is_fp8 ? bits(b_type) == 8 and b_type != i8 : b_type == a_type", "only the 8-bit floats mix")
    t.rule("a_type not in (e5m2, e5m2fnuz) or b_type != a_type", "e5m2 does not multiply e5m2")
    t.rule("not is_fp8 or gpu.fp8 != 'none'", "fp8 needs sm_89, or CDNA3")
    for key in ("a_type", "b_type"):
        t.rule(f"not is_fp8 or ({key} in (e4m3fnuz, e5m2fnuz)) == (gpu.fp8 == 'fnuz')", "only CDNA3's fp8 is FNUZ")
    t.rule("gpu.fp8 != 'fnuz' or bits(d_type) > 8", "CDNA3 has no output of OCP's fp8")
    t.rule("is_fp8 ? d_type != i32 : a_type == i8 ? d_type == i32 : d_type in (a_type, f32)", "the op's output types")
    t.rule("not adds or (c_type in (a_type, d_type) and bias_type == c_type)", "the input has A's type, or D's")
    t.rule("not is_fp8 or bias_type == (d_type == f16 ? f16 : bf16)", "an fp8 product's bias has 16 bits")
    t.rule("not is_fp8 or arch != cpu", "the scaling modes here are a GPU's")
    t.rule("arch != cpu or a_type in (d_type, i8)", "out_dtype needs a GPU")
    # Each kind of call costs seconds to compile.
    t.rule("not compiled or (op in (mm, addmm) and bits(a_type) == 16 and d_type == a_type)", "what is compiled")
    t.rule("not compiled or (not use_out and arch != cpu)", "what is compiled")


def declare_epilogue(t: Declare) -> None:
    for key in ("a_scale", "b_scale"):
        t.choice(key, ["none", "tensor", "tensor", "row", "row", "1x128", "128x128"])
    t.choice("d_scale", ["none", "tensor"])
    t.rule("(a_scale != none) == is_fp8", "_scaled_mm needs scales, and no other op takes them")
    t.rule("block_k(a_scale) == 0 ? b_scale == a_scale : block_k(b_scale) == 128", "A and B are scaled alike")
    t.rule("block_k(a_scale) == 0 or gpu.vendor == 'nvidia'", "scales in blocks of 128 are cuBLASLt's")
    t.checked_rule("a_scale != 128x128 or b_scale != 128x128", "at most one operand has 128x128 scales")
    t.checked_rule("a_scale == tensor or bits(d_type) > 8", "an fp8 output takes tensor scales")
    t.rule("d_scale == none or bits(d_type) == 8", "scale_result is for an fp8 output")

    t.choice("alpha", [1, 1, 1, -1, 2, 3, 0.5, 0])
    t.choice("beta", [0, 1, 1, -1, 2, 0.5])
    t.choice("c", ["none", "separate", "in_place"])
    t.choice("bias", ["none", "col", "row"])
    t.rule("adds or (alpha == 1 and beta == 0 and c == none)", "only addmm and baddbmm take an input")
    t.rule("adds ? (c == none) != (bias == none) : bias == none or (is_fp8 and bias == col)", "one input is added")
    t.rule("c != in_place or (d_type == a_type and not compiled)", "addmm_ keeps its type")
    t.checked_rule("bias == none or not is_fp8 or d_type != f32", "_scaled_mm has no bias for f32")
    t.rule("not compiled or (alpha == 1 and c == none)", "what is compiled")


def declare_shapes(t: Declare) -> None:
    for operand in "abcd":
        t.choice(f"{operand}_layout", ["col", "row"] if operand == "b" else ["row", "col"])
        t.range(f"{operand}_pad", 0, 256)
        t.range(f"{operand}_offset", 0, 64)
        t.rule(f"not compiled or {operand}_pad + {operand}_offset == 0", "what is compiled")
    t.range("batch", 1, 1 << 17)
    t.range("k", 0, 1 << 20)
    t.rule("batch == 1 or op in (bmm, baddbmm)", "only bmm and baddbmm take a batch")
    t.rule("not compiled or (a_layout == row and bias != row)", "what is compiled")
    for axis in "mnk":
        t.rule(f"not compiled or {axis} > 1", "what is compiled")
    t.checked_rule("not is_fp8 or (a_layout == row and b_layout == col)", "fp8 operands run along K")
    t.checked_rule("op != int_mm or m > 16", "_int_mm needs more than 16 rows")
    t.checked_rule("op != int_mm or k > 0", "_int_mm needs a K")
    t.define("granule", "is_fp8 ? 16 : op == int_mm ? 8 : 1")
    for name in ("n", "k", "lda", "ldb", "a_offset", "b_offset"):
        t.checked_rule(f"{name} % granule == 0", "8-bit operands are aligned")
    t.checked_rule("granule == 1 or not use_out or d_layout == row", "the 8-bit ops write a plain output")
    for name in ("d_pad", "d_offset"):
        t.checked_rule(f"granule == 1 or not use_out or {name} == 0", "the 8-bit ops write a plain output")
    t.alignment(16)


def declare(t: Declare) -> None:
    t.name("torch")
    t.archs("sm_75+", "cdna3", "cdna4", "cpu")
    if importlib.util.find_spec("torch") is None:
        t.unavailable("Python has no torch: install it, or activate the environment that has it")
    t.keeps_to_stream()
    t.host_bound(4)
    declare_ops(t)
    declare_epilogue(t)
    declare_shapes(t)
    for exception in (RuntimeError, ValueError):
        t.refusal(exception, REFUSALS)
    # PyTorch lets 16-bit matmuls reduce in their own type, unless it is told otherwise.
    t.numerics(
        window="d_type == i32 ? 31 : d_type == bf16 ? 8 : d_type == f16 ? 11 : is_fp8 ? 14 : 24",
        range="d_type == i32 ? i32 : d_type == f16 ? f16 : f32",
        operand_bits="fast ? 11 : 24",
        folds_scales=False,
        divides=False,
        reads_unused_c=False,  # "If beta is 0, then the content of input will be ignored."
    )


@functools.cache
def compiled_op(name: str) -> Any:
    """Only Inductor's Triton templates may be chosen, and only the first few are tried."""
    torch = importlib.import_module("torch")
    importlib.import_module("torch._dynamo").config.recompile_limit = 256
    options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON", "test_configs.max_mm_configs": 2}
    op = getattr(torch, name)
    return torch.compile(lambda *operands: op(*operands), dynamic=True, fullgraph=True, options=options)


def scaled_mm_scales(torch: Any, scales: Any, granularity: str) -> Any:
    """As (lines, blocks along K). Those of 1x128 run along the lines; those of 128x128 along K, padded to 4."""
    if granularity == "1x128":
        return scales.T.contiguous().T
    if granularity == "128x128":
        return torch.nn.functional.pad(scales, (0, -scales.shape[1] % 4))[:, : scales.shape[1]]
    return scales.flatten()[0] if granularity == "tensor" else scales.as_strided(scales.shape, (1, 1))


def matmul(
    a: Any, b: Any, c: Any, out: Any, a_scale: Any, b_scale: Any, d_scale: Any, bias: Any, op: str, settings: Settings
) -> Any:
    torch = importlib.import_module("torch")
    s = settings
    torch.backends.cuda.matmul.allow_tf32 = bool(s["fast"])
    if s["gpu.vendor == 'nvidia'"]:
        torch.backends.cuda.preferred_blas_library(s["library"])

    def operand(x: Any) -> Any:
        return x if op in ("bmm", "baddbmm") else x[0]

    operands = [operand(a), operand(b)]
    options: dict[str, Any] = {"out": operand(out)} if s["use_out and c != in_place"] else {}
    if op == "scaled_mm":
        b_scales = scaled_mm_scales(torch, b_scale[0], s["b_scale"])
        operands += [scaled_mm_scales(torch, a_scale[0], s["a_scale"]), b_scales.T if b_scales.ndim else b_scales]
        options |= {"out_dtype": out.dtype, "use_fast_accum": bool(s["fast and block_k(a_scale) == 0"])}
        options |= {"bias": None if bias is None else bias.flatten()}
        options |= {"scale_result": None if d_scale is None else d_scale.flatten()[0]}
    elif s["d_type == f32 and a_type != f32"]:
        options["out_dtype"] = out.dtype
    if s["adds"]:
        # A bias is an input that is broadcast, under a beta of 1.
        broadcast = None if bias is None else bias.flatten() if s["bias == col"] else bias.flatten()[:, None]
        operands.insert(0, operand(c) if bias is None else broadcast)
        options |= {"alpha": s["alpha"], "beta": s["beta"] if bias is None else 1}

    if s["c == in_place"]:
        getattr(operand(out), op + "_")(*operands[1:], **options)
        return None
    if s["compiled"]:
        return compiled_op(op)(*(x.contiguous().clone() if x.ndim == 1 else x.detach() for x in operands))[None]
    try:
        result = getattr(torch, "_" + op if op in ("int_mm", "scaled_mm") else op)(*operands, **options)
    except RuntimeError as error:
        # PyTorch leaves this check to cuBLASLt. On a call that is supported, the same status is a finding.
        if "CUBLAS_STATUS_INVALID_VALUE" in str(error) and s["bits(d_type) == 8 and a_scale != tensor"]:
            raise Refused("an fp8 output takes tensor scales") from error
        raise
    return None if "out" in options else result.reshape(out.shape)
