"""A GEMM in FlyDSL, compiled with no GPU. The kernel is in flydsl_kernel.py."""

import functools
import importlib
import importlib.util
import os
import re
import shutil
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

from tilefuzz import Build, Declare, Run


def find_linker() -> str | None:
    names = ["/opt/rocm/llvm/bin/ld.lld", *(f"ld.lld-{major}" for major in range(26, 19, -1)), "ld.lld"]
    return next(filter(None, map(shutil.which, names)), None)


def declare(t: Declare) -> None:
    t.name("flydsl")
    t.archs("cdna3", "cdna4", "wmma")
    if importlib.util.find_spec("flydsl") is None:
        t.unavailable("Python has no flydsl: install version 0.5, or activate the environment that has it")
    elif find_linker() is None:
        t.unavailable("FlyDSL needs ld.lld: install lld 20 or later, or ROCm")
    t.choice("a_type", ["f16", "bf16", "f32"])
    t.choice("d_type", ["f32", "f16", "bf16"])
    t.choice("b_layout", ["col"])
    t.build_keys("a_type", "d_type")
    t.choice("atom_m", [16, 32])
    t.choice("double_k", [0, 1])
    for key in ("reg_m", "reg_n", "reg_k", "waves_m", "waves_n"):
        t.choice(key, [1, 2, 3, 4])
    t.choice("waves_along_n", [0, 1])
    t.choice("load_bits", [32, 64, 128])

    t.define("is_rdna", "gpu.wmma")
    t.define("wave", "gpu.lanes")
    t.define("atom_n", "atom_m")
    t.define("atom_k", "(a_type == f32 ? 64 : 256) / atom_m * (1 + double_k)")
    t.define("tile_m", "atom_m * reg_m * waves_m")
    t.define("tile_n", "atom_n * reg_n * waves_n")
    t.define("tile_k", "atom_k * reg_k")
    t.rule("not is_rdna or (atom_m == 16 and a_type != f32)", "WMMA has one shape, and takes no f32")
    t.rule("not double_k or (gpu.mfma_double_k and a_type != f32)", "the doubled K is gfx950's")
    t.rule("load_bits * wave <= atom_m * atom_k * bits(a_type)", "a load stays within a lane's fragment")
    t.rule("waves_m * waves_n * wave <= 256", "FlyDSL's default limit on a workgroup")
    t.rule("atom_m * reg_m * reg_n <= 144", "larger tiles spill")
    t.rule("n % tile_n == 0", "the kernel has no tail along N")
    t.rule("k % tile_k == 0", "the kernel has no tail along K")
    t.range("n", 1, 65535 * 16)
    t.alignment(16)
    t.numerics(window=24, divides=False, rounds_to_nearest=True, exact_sums="not gpu.inexact_sums")


@functools.cache
def load_kernel(arch: str) -> Any:
    os.environ.update(COMPILE_ONLY="1", ARCH=arch, FLYDSL_GPU_ARCH=arch)
    # FlyDSL imports PyTorch only to register its types as arguments.
    if importlib.util.find_spec("torch") is None:
        sys.modules["torch"] = mock.MagicMock(Tensor=type("Tensor", (), {}), cuda=mock.Mock(Stream=type("S", (), {})))
    return importlib.import_module("flydsl_kernel")


def build(b: Build) -> None:
    kernel = load_kernel(b["arch"])
    atom, tile = (tuple(b[f"{name}_{axis}"] for axis in "mnk") for name in ("atom", "tile"))
    types, waves = (b["a_type"], b["d_type"]), (b["waves_m"], b["waves_n"])
    launch = kernel.make_launcher(*types, bool(b["is_rdna"]), atom, tile, waves, b["waves_along_n"], b["load_bits"])
    # MLIR looks for the linker under ROCM_PATH, and nowhere else.
    with tempfile.TemporaryDirectory() as root, mock.patch.dict(os.environ, ROCM_PATH=root):
        Path(root, "llvm/bin").mkdir(parents=True)
        Path(root, "llvm/bin/ld.lld").symlink_to(find_linker() or "")
        text = kernel.compile_to_ir(launch, *types)
    binary = re.search(r'"(\\7FELF[^"]*)"', text)
    name = re.search(r'#gpu.kernel_metadata<"(\w+)"', text)
    assert binary and name, "FlyDSL's module holds no code object"
    escape = re.compile(rb"\\(\\|..)")
    b.source("gemm.hsaco", escape.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), binary[1].encode()))
    b.note("kernel", name[1])
    b.instruction("v_wmma" if b["is_rdna"] else "v_mfma")


def run(r: Run) -> None:
    pointers = [x.address for x in map(r.tensor, "abd") if x]
    arguments = struct.pack("3Q3i", *pointers, r["m"], r["n"], r["k"])
    r.launch(
        r.note("kernel"), (r["ceil_div(m, tile_m)"], r["n / tile_n"]), (r["waves_m * waves_n * wave"],), 0, arguments
    )
