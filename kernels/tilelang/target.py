"""TileLang's T.gemm, T.copy and T.Pipelined, through its own launcher. The kernel is in tilelang_kernel.py."""

import functools
import importlib
import importlib.util
import re
from typing import Any

from tilefuzz import Declare, Refused, Settings

DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "i8": "int8", "i32": "int32"}
DTYPES |= {"tf32": "float32", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


def declare_config(t: Declare) -> None:
    t.choice("tile_m", [64, 16, 32, 48, 64, 128, 128, 192, 256])
    t.choice("tile_n", [64, *range(8, 129, 8), 32, 64, 128, 128, 192, 256])
    t.choice("tile_k", [32, 16, 24, 32, 48, 64, 64, 96, 128])
    t.choice("threads", [128, 32, 64, 128, 128, 256, 256, 384])
    t.choice("stages", [0, 1, 2, 2, 3, 4])
    t.choice("policy", ["Square", "Square", "FullRow", "FullCol"])
    t.choice("a_from", ["shared", "shared", "registers"])
    t.choice("stores", ["direct", "shared"])
    t.choice("panel", [0, 0, 2, 3, 10])
    t.choice("specialises", [0, 1])
    t.choice("persistent", [0, 0, 0, 0, 3, 8])  # So many workgroups share all the tiles.
    t.rule("not persistent or not panel", "T.Persistent has an order of its own")
    t.rule("not persistent or m * n * max(k, tile_k) <= 4294967296", "so few workgroups would seem to hang")
    t.rule("gpu.tma or not specialises", "warps specialise only where there is TMA")
    t.checked_rule("tile_k * bits(a_type) % 256 == 0", "a tile holds whole instructions along K")
    t.rule("tile_m * tile_n >= 4 * threads", "each warp has an instruction's worth of outputs")
    t.rule("tile_m * tile_n <= 128 * threads", "larger tiles spill")
    operands = "max(stages, 1) * (tile_m + tile_n) * tile_k * bits(a_type) / 8"
    output = "(stores == shared) * tile_m * tile_n * bits(d_type) / 8"
    t.rule(f"{operands} + {output} + 2048 <= gpu.shared_bytes", "the tiles fit shared memory")
    # A weight's shape is often known to the compiler. 0 leaves it to run time, as M always is.
    for axis in "nk":
        t.choice(f"fixed_{axis}", [0, 0, 0, 64, 96, 208, 384, 37])
        t.rule(f"fixed_{axis} == 0 or {axis} == fixed_{axis}", "the kernel was compiled for it")


def declare(t: Declare) -> None:
    t.name("tilelang")
    t.archs("sm_80+")
    t.host_bound(16)
    if missing := [name for name in ("tilelang", "torch") if importlib.util.find_spec(name) is None]:
        t.unavailable(f"Python has no {missing[0]}: install it, or activate the environment that has it")
    t.choice("a_type", ["f16", "f16", "f16", "bf16", "tf32", "i8", "e4m3", "e5m2"])
    t.choice("d_type", ["f32", "f16", "bf16", "i32"])
    t.define("is_fp8", "a_type in (e4m3, e5m2)")
    t.rule("(d_type == i32) == (a_type == i8)", "integers sum to i32")
    t.rule("not is_fp8 or gpu.fp8 == 'ocp'", "fp8 needs sm_89")
    t.choice("a_layout", ["row", "row", "col"])
    t.choice("b_layout", ["row", "col"])
    t.build_keys("a_type", "d_type", "a_layout", "b_layout")
    declare_config(t)
    t.rule("m <= 65535 * tile_m", "the grid's second axis is limited")
    for x, rows, cols in (("a", "m", "k"), ("b", "k", "n"), ("d", "m", "n")):
        uses_tma = "gpu.tma and stores == shared" if x == "d" else "specialises"
        line = f"({x}_layout == row ? {cols} : {rows})"
        is_fixed = f"({x}_layout == row ? fixed_{cols} : {0 if rows == 'm' else f'fixed_{rows}'})"
        t.checked_rule(f"not ({uses_tma}) or {is_fixed} or {line} * bits({x}_type) % 128 == 0", "TMA's lines")
    t.refusal(RuntimeError, "Invalid TMA descriptor arguments")
    t.numerics(
        window="d_type == i32 ? 31 : is_fp8 ? gpu.fp8_sum_bits : 24",
        range="d_type == i32 ? i32 : f32",
        divides=False,
    )


@functools.lru_cache(maxsize=64)
def build_kernel(config: Any) -> Any:
    """The kernel, or else why there is none. TileLang's passes and templates check a config as they compile it."""
    try:
        return importlib.import_module("tilelang_kernel").compile_gemm(config)
    except Exception as error:
        message = str(error).strip()
        check = re.search(r"(Check failed|static assertion failed|error:).*", message)
        return f"{type(error).__name__}: {check[0] if check else message.partition(chr(10))[0]}"[:200]


def matmul(a: Any, b: Any, out: Any, settings: Settings) -> None:
    config = importlib.import_module("tilelang_kernel").Config
    types = {"a_type": "a_type", "sum_type": "d_type == i32 ? i32 : f32", "d_type": "d_type"}
    kernel = build_kernel(config(*(DTYPES[settings[types[x]]] if x in types else settings[x] for x in config._fields)))
    if isinstance(kernel, str):
        raise Refused(kernel)
    kernel(a if settings["a_layout == row"] else a.T, b if settings["b_layout == row"] else b.T, out)
