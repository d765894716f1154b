"""JAX's matmuls: XLA's dot and ragged_dot, and the Pallas Mosaic GPU kernels that it ships."""

import ctypes
import functools
import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any

from tilefuzz import Build, Declare, Settings, Tensor

DTYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16", "i8": "int8", "i32": "int32"}
DTYPES |= {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}
OPERANDS = ("a", "b", "c", "a_scale", "b_scale", "bias", "groups")


def declare_xla(t: Declare) -> None:
    t.choice("op", ["dot", "dot", "dot", "ragged_dot", "pallas", "pallas", "pallas_mixed", "pallas_ragged"])
    t.define("is_xla", "op in (dot, ragged_dot)")
    t.rule(
        "is_xla or gpu.wgmma or (gpu.family == 'blackwell' and op == pallas)",
        "the Pallas kernels are Hopper's and Blackwell's",
    )
    t.choice("emitter", ["any", "triton", "cublas"])
    t.choice("fast", [0, 1])
    t.choice("autotunes", [0, 0, 0, 1])
    t.rule(
        "(is_xla and gpu.vendor == 'nvidia') or (emitter == any and not fast and not autotunes)",
        "these are XLA's, on a GPU",
    )
    t.choice("a_type", ["f16", "f16", "bf16", "bf16", "f32", "i8", "e4m3", "e5m2"])
    t.choice("b_type", ["f16", "bf16", "f32", "i8", "e4m3", "e5m2"])
    t.choice("d_type", ["f32", "f16", "bf16", "i32"])
    t.define("is_fp8", "a_type in (e4m3, e5m2)")
    t.define("widens_a", "a_type == i8 and bits(b_type) == 16")
    t.rule("is_fp8 ? b_type in (e4m3, e5m2) : b_type == a_type or widens_a", "fp8 types mix, and i8 with 16 bits")
    t.rule("(d_type == i32) == (b_type == i8)", "integers sum to i32")
    t.rule("bits(d_type) == 32 or is_fp8 or d_type == b_type", "D is f32, or of B's type")
    t.rule("is_xla or (bits(b_type) == 16 and widens_a == (op == pallas_mixed))", "the Pallas kernels' types")
    t.rule("is_xla or op == pallas_mixed or d_type == a_type", "the Pallas kernels' types")

    for key in ("a_scale", "b_scale"):
        t.choice(key, ["none", "none", "none", "tensor", "row"])
    t.choice("alpha", [1, 1, 1, -1, 2, 0.5, 0])
    t.choice("beta", [0, 0, 1, 1, -1, 2])
    t.choice("c", ["none", "none", "separate"])
    t.choice("bias", ["none", "none", "col", "row"])
    t.define("takes_epilogue", "op == dot and d_type != i32")
    for plain in ("a_scale == none", "b_scale == none", "alpha == 1", "bias == none"):
        t.rule(f"takes_epilogue or {plain}", "only dot has an epilogue to fuse")
    t.rule("takes_epilogue or c == none or (op == pallas and gpu.wgmma and beta == 1)", "Hopper's kernel adds C")
    for x in "ab":
        t.choice(f"{x}_layout", ["row", "col"])
    t.rule("op == dot or a_layout == row", "only dot takes a transposed A")
    t.rule("op in (dot, pallas_ragged) or b_layout == row", "only these take a transposed B")
    t.range("batch", 1, 1 << 17)
    t.range("groups", 0, 16)
    t.rule("batch == 1 or op == dot", "only dot takes a batch")
    t.rule("(groups > 0) == (op in (ragged_dot, pallas_ragged))", "the ragged ops take groups")


def declare_pallas(t: Declare) -> None:
    options: dict[str, list[int | str]] = {
        "part_m": [64, 64, 128, 192, 256],
        "part_n": [64, 16, 32, 96, 128, 128, 192, 256],
        "part_k": [64, 16, 32, 64, 96, 128],
        "steps": [2, 1, 3, 4],
        "store_m": [64, 0, 128],
        "store_n": [64, 0, 16, 32, 128],
        "grid_minor": ["M", "N"],
        "grid_width": [1, 2, 3, 4, 8],
        "warpgroups_along": ["M", "N"],
        "cluster_along": ["none", "M", "N"],
    }
    for key, values in options.items():
        t.choice(key, values)
        t.rule(f"not is_xla or {key} == {values[0]!r}", "these are Pallas's")
    for axis, name in (("m", "M"), ("n", "N")):
        pair = f"(warpgroups_along == '{name}' ? 2 : 1) * (cluster_along == '{name}' ? 2 : 1)"
        parts = f"op == pallas_ragged ? 1 : gpu.family == 'blackwell' ? (cluster_along != none ? 2 : 1) : {pair}"
        t.define(f"tile_{axis}", f"part_{axis} * ({parts})")
        t.checked_rule(f"op in (dot, ragged_dot, pallas_ragged) or {axis} % tile_{axis} == 0", "whole tiles")
    t.define("tile_k", "part_k")
    t.define("stages", "steps")
    t.checked_rule("is_xla or k % tile_k == 0", "whole tiles")
    t.checked_rule("is_xla or n % 8 == 0", "lines are multiples of 16 bytes")
    for axis in "mn":
        t.rule(f"part_{axis} % max(store_{axis}, 1) == 0", "a tile is stored in whole parts")
    t.rule("part_m * part_n <= 16384 or gpu.family == 'blackwell'", "the sums fit the registers")
    t.rule("steps * (2 * part_m + 2 * part_n) * part_k <= 81920", "the stages fit shared memory")


def declare(t: Declare) -> None:
    t.name("jax")
    t.host_bound(8)
    t.archs("sm_80+", "cpu")
    t.needs_gpu()
    if importlib.util.find_spec("jax") is None:
        t.unavailable("Python has no jax: install it, or activate the environment that has it")
    declare_xla(t)
    declare_pallas(t)
    t.refusal(NotImplementedError)
    t.refusal(ValueError)
    t.refusal(AssertionError)  # Pallas checks many arguments so, while it traces.
    t.refusal(RuntimeError, "^(UNIMPLEMENTED|RESOURCE_EXHAUSTED)")
    # XLA may reduce in the output's type, and the Pallas kernel adds C in it.
    t.numerics(
        window="d_type == i32 ? 31 : d_type == bf16 ? 8 : d_type == f16 ? 11 : is_fp8 ? 14 : 24",
        range="d_type == i32 ? i32 : d_type == f16 ? f16 : f32",
        operand_bits="fast ? 11 : 24",
        folds_scales=False,
        divides=False,
    )


@functools.cache
def load_jax(platform: str) -> Any:
    os.environ["JAX_PLATFORMS"] = platform
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return importlib.import_module("jax")


def pallas_function(s: Settings) -> Callable[..., Any]:
    names = {"pallas": "hopper_matmul", "pallas_mixed": "hopper_mixed_type_matmul", "pallas_ragged": "ragged_dot"}
    name = "blackwell_matmul" if s["gpu.family == 'blackwell'"] else names[s["op"]]
    ops = importlib.import_module(f"jax.experimental.pallas.ops.gpu.{name}_mgpu")
    m, n, k, steps, width = s["part_m"], s["part_n"], s["part_k"], s["steps"], s["grid_width"]
    if s["op == pallas_ragged"]:
        options = {"block_m": m, "block_n": n, "block_k": k, "max_concurrent_steps": steps, "grid_block_n": width}
        options["transpose_rhs"] = bool(s["b_layout == col"])
        return lambda x: ops.ragged_dot(x["a"][0], x["b"], group_sizes=x["groups"], **options)
    axes = ops.MatmulDimension.__members__
    grid = {"grid_minor_dim": axes[s["grid_minor"]], "grid_tile_width": width}
    if s["gpu.family == 'blackwell'"]:
        config = ops.TuningConfig(m, n, k, steps, bool(s["cluster_along != none"]), s["store_n"] or n, **grid)
        return lambda x: ops.matmul_kernel(x["a"][0], x["b"][0], config)
    grid |= {"wg_dimension": axes[s["warpgroups_along"]], "cluster_dimension": axes.get(s["cluster_along"])}
    config = ops.TuningConfig(m, n, k, steps, s["store_n"] or None, s["store_m"] or None, **grid)
    if s["op == pallas_mixed"]:
        return lambda x: ops.mixed_matmul_kernel(x["a"][0], x["b"][0], out_dtype=DTYPES[s["d_type"]], config=config)
    return lambda x: ops.matmul(x["a"][0], x["b"][0], x["c"][0] if "c" in x else None, config)


def xla_function(jax: Any, s: Settings) -> Callable[..., Any]:
    def function(x: dict[str, Any]) -> Any:
        a, b = x["a"].astype(x["b"].dtype) if s["widens_a"] else x["a"], x["b"]
        is_plain = len(x) == 2 + ("groups" in x) and s["alpha == 1"]
        sums = DTYPES[s["d_type"]] if is_plain else "float32"
        options = {"precision": "default" if s["fast"] else "highest", "preferred_element_type": sums}
        if "groups" in x:
            return jax.lax.ragged_dot(a[0], b, x["groups"], **options)
        along_k = (2 if s["a_layout == row"] else 1,), (1 if s["b_layout == row"] else 2,)
        d = jax.lax.dot_general(a, b, (along_k, ((0,), (0,))), **options)
        d = d * x["a_scale"] if "a_scale" in x else d
        d = d * x["b_scale"].mT if "b_scale" in x else d
        d = d if s["alpha == 1"] else d * s["alpha"]
        d = d + s["beta"] * x["c"].astype(sums) if s["beta != 0"] else d
        d = d + x["bias"].astype(sums).reshape((-1, 1) if s["bias == row"] else -1) if "bias" in x else d
        return d.astype(DTYPES[s["d_type"]])

    return function


def build(b: Build) -> None:
    """With no Blackwell at hand, a case gets as far as JAX's lowering for one. Others are compiled as they run."""
    if not b["gpu.family == 'blackwell'"]:
        return
    jax = load_jax("cpu")
    shapes = {name: b.tensor(name) for name in OPERANDS}
    operands = {name: jax.ShapeDtypeStruct(stored_shape(b, x), DTYPES[x.type]) for name, x in shapes.items() if x}
    device = jax.sharding.AbstractDevice("NVIDIA B200", 148, "cuda")
    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), (), abstract_device=device)):
        function = xla_function(jax, b) if b["is_xla"] else pallas_function(b)
        jax.jit(function).trace(operands).lower(lowering_platforms=("cuda",))


def stored_shape(s: Settings, x: Tensor) -> tuple[int, ...]:
    """JAX's arrays are row-major, so a column-major operand is given as its transpose."""
    if x.name == "groups":
        return (s["groups"],)
    if x.name in ("a", "b"):
        return x.shape if (s["a_layout"] if x.name == "a" else s["b_layout"]) == "row" else x.T.shape
    return (x.shape[0] if x.strides[0] else 1, *x.shape[1:])


def matmul(
    a: Tensor, b: Tensor, c: Tensor | None, a_scale: Tensor | None, b_scale: Tensor | None, bias: Tensor | None,
    groups: Tensor | None, out: Tensor, settings: Settings,
) -> None:  # fmt: skip
    """XLA owns its buffers, so the operands go in by way of the host, and only wrong values can be seen."""
    s = settings
    jax, numpy = load_jax("cuda" if s["gpu.vendor == 'nvidia'"] else "cpu"), importlib.import_module("numpy")
    operands = {
        x.name: numpy.frombuffer(x.host_bytes(), jax.numpy.dtype(DTYPES[x.type])).reshape(stored_shape(s, x))
        for x in (a, b, c, a_scale, b_scale, bias, groups)
        if x is not None
    }
    options = {"xla_gpu_enable_triton_gemm": s["emitter != cublas"] == 1, "xla_gpu_autotune_level": 4 * s["autotunes"]}
    options["xla_gpu_cublas_fallback"] = s["emitter != triton"] == 1
    function = xla_function(jax, s) if s["is_xla"] else pallas_function(s)
    result = numpy.asarray(jax.jit(function, compiler_options=options)(operands)).tobytes()
    size = ctypes.c_size_t(out.ptr_range())
    if len(result) != size.value:
        raise RuntimeError(f"the result has {len(result)} bytes, and should have {size.value}")
    if s["gpu.vendor == 'none'"]:
        ctypes.memmove(out.data_ptr(), result, size.value)
    elif error := ctypes.CDLL("libcuda.so.1").cuMemcpyHtoD_v2(ctypes.c_uint64(out.data_ptr()), result, size):
        raise RuntimeError(f"copying the result failed with CUDA error {error}")
