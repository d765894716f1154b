"""The host code that CuTe DSL compiles is linked to the runtime shim, and loads its kernels' PTX."""

import ctypes
import importlib
import os
import tempfile
from ctypes import CFUNCTYPE, c_int, c_void_p
from pathlib import Path
from typing import Any

from .._import_hooks import when_imported
from .emulated_gpu import EmulatedGpu

# What that code calls, less its leading underscore, and the shim's function of the same parameters.
RENAMED = {
    "cudaLibraryGetKernel": "cuModuleGetFunction",
    "cudaKernelSetAttributeForDevice": "cuFuncSetAttribute",
    "cudaFuncSetAttribute": "cuFuncSetAttribute",
    "cudaLaunchKernelEx": "cudaLaunchKernelExC",
    "cuKernelGetAttribute": "cuFuncGetAttribute",
}
SAME = """cuDeviceGet cuTensorMapEncodeTiled cudaDeviceGetAttribute cudaGetDevice cudaGetDeviceCount cudaSetDevice
cudaLaunchKernel cudaOccupancyMaxActiveBlocksPerMultiprocessor"""
PIPELINE = "cute-to-nvvm{"


def _link(engine: Any, gpu: EmulatedGpu, ptx: bytes | None) -> None:
    def load(library: int, code: int) -> int:
        return int(gpu.shim.cuModuleLoadData(c_void_p(library), ptx or c_void_p(code)))

    engine.tilefuzz_load = CFUNCTYPE(c_int, c_void_p, c_void_p)(load)
    functions = {theirs: gpu.shim[ours] for theirs, ours in (RENAMED | {name: name for name in SAME.split()}).items()}
    for name, function in (functions | {"cudaLibraryLoadData": engine.tilefuzz_load}).items():
        engine.raw_register_runtime(f"_{name}", ctypes.cast(function, c_void_p))


def _count_clusters(hardware_info: Any, gpu: EmulatedGpu) -> None:
    """It would ask the driver, about a kernel that takes a whole multiprocessor."""
    hardware_info.HardwareInfo.get_max_active_clusters = lambda _self, size, *_rest, **_options: gpu.sm_count // size


def adapt(module: Any, gpu: EmulatedGpu) -> None:
    os.environ["CUTE_DSL_DISABLE_FILE_CACHING"] = "1"  # Its cache holds no PTX.
    gpu.load()
    runtime: Any = importlib.import_module("cuda.bindings.runtime")
    runtime.cudaGetDeviceCount = lambda: (runtime.cudaError_t.cudaSuccess, 1)
    runtime.cudaLibraryUnload = lambda _library: (runtime.cudaError_t.cudaSuccess,)
    when_imported("cutlass.utils.hardware_info", lambda info: _count_clusters(info, gpu))
    lower, make_engine = module.Compiler.compile, module.Compiler.jit
    unlinked: list[bytes] = []  # The PTX of the module that was last lowered.

    def lower_and_keep_ptx(compiler: Any, code: Any, pipeline: str, *args: Any, **options: Any) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            pipeline = pipeline.replace(PIPELINE, f"{PIPELINE}dump-ptx-path='{folder}/kernels' ")
            lowered = lower(compiler, code, pipeline, *args, **options)
            unlinked[:] = [file.read_bytes() for file in Path(folder).iterdir()]
        return lowered

    def link_to_shim(*args: Any, **options: Any) -> Any:
        engine = make_engine(*args, **options)
        _link(engine, gpu, unlinked.pop() if len(unlinked) == 1 else None)
        return engine

    module.Compiler.compile, module.Compiler.jit = lower_and_keep_ptx, link_to_shim
