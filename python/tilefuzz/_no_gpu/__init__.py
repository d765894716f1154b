"""Makes an emulated GPU seem to be there, for PyTorch and for the libraries that launch kernels from Python."""

import importlib
import os
from functools import partial
from typing import Any

from .._import_hooks import when_imported
from .emulated_gpu import EmulatedGpu

# After each of these is imported, `adapt(module, gpu)` of one of ours runs.
ADAPTERS = {
    "torch": "torch_cuda",
    "triton": "triton_driver",
    "vllm.platforms": "vllm_platform",
}

gpu: EmulatedGpu | None = None


def _adapt(name: str, module: Any) -> None:
    importlib.import_module(f"{__name__}.{name}").adapt(module, gpu)


def install(arch: str) -> None:
    """It costs nothing until one of the libraries is imported."""
    global gpu
    if gpu is not None:  # A target's host, under `tilefuzz emulate`.
        gpu.arch = arch
        return
    gpu = EmulatedGpu(arch)
    # torch.compile would make code for the CPU, and AITER would build its C++ operators.
    os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")
    os.environ.setdefault("AITER_TRITON_ONLY", "1")
    if gpu.is_amd:
        os.environ.setdefault("GPU_ARCHS", arch)
    for module, adapter in ADAPTERS.items():
        when_imported(module, partial(_adapt, adapter))
