"""Makes an emulated GPU seem to be there, for PyTorch and for the libraries that launch kernels from Python."""

import importlib
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from .._import_hooks import Hook, import_by, when_imported
from .emulated_gpu import EmulatedGpu

# After each of these is imported, `adapt(module, gpu)` of one of ours runs.
ADAPTERS = {
    "torch": "torch_cuda",
    "triton": "triton_driver",
    "vllm.platforms": "vllm_platform",
    "cutlass.base_dsl.compiler": "cute_dsl",
}

# What libraries raise where they reach past all of this, for a real driver or for a compiled extension.
NEEDS_HARDWARE = re.compile(
    r"^FunctionNotFoundError|'_OpNamespace'|no NVIDIA driver|No HIP GPUs|not compiled with CUDA|Unknown backend"
    r"|Unsupported device in DLTensor"
    r"|cudaError(InsufficientDriver|NotSupported)|(CUDA error|Error 801): operation not supported"
)

gpu: EmulatedGpu | None = None


def _adapt(name: str, module: Any) -> None:
    importlib.import_module(f"{__name__}.{name}").adapt(module, gpu)


def _import_aiter(package: Any, execute: Hook) -> None:
    """It loads its C++ operators, which need ROCm. Releases that cannot be told not to are left with their modules."""
    os.environ.setdefault("AITER_TRITON_ONLY", "1")
    if b"AITER_TRITON_ONLY" in Path(package.__file__).read_bytes():
        execute(package)


def _import_tilelang(package: Any, execute: Hook) -> None:
    importlib.import_module(f"{__name__}.tilelang_runtime").import_adapted(package, execute, gpu)


def install(arch: str) -> None:
    """It costs nothing until one of the libraries is imported."""
    global gpu
    if gpu is not None:  # A target's host, under `tilefuzz emulate`.
        gpu.arch = arch
        return
    gpu = EmulatedGpu(arch)
    os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")  # torch.compile would make code for the CPU.
    import_by("aiter", _import_aiter)
    import_by("tilelang", _import_tilelang)
    if not gpu.is_amd:
        os.environ.setdefault("CUTE_DSL_ARCH", arch)
    for module, adapter in ADAPTERS.items():
        when_imported(module, partial(_adapt, adapter))
