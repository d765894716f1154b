"""TileLang's own launcher runs on the runtime shim. It is made to compile to PTX."""

import ctypes
import importlib
import os
from pathlib import Path
from typing import Any

from .._import_hooks import Hook
from .._program import find_shim
from .emulated_gpu import EmulatedGpu


def import_adapted(tilelang: Any, execute: Hook, gpu: EmulatedGpu) -> None:
    # A run on a GPU must not find this code.
    cache = Path(os.environ.get("TILELANG_CACHE_DIR", "~/.tilelang/cache")).expanduser()
    os.environ["TILELANG_CACHE_DIR"] = str(cache / "emulated")

    # PyTorch has made NVIDIA's runtime global, so TVM's is told to look among its own libraries first.
    importlib.import_module("torch")
    importlib.import_module("tvm_ffi")
    gpu.load()
    ctypes.CDLL(str(find_shim() / "libstub_cudart.so"))
    runtime = Path(tilelang.__file__).parent / "lib/libtvm_runtime.so"
    ctypes.CDLL(str(runtime), os.RTLD_LAZY | os.RTLD_DEEPBIND | os.RTLD_GLOBAL)
    execute(tilelang)

    nvcc: Any = importlib.import_module("tilelang.contrib.nvcc")
    compile_cuda = nvcc.compile_cuda
    nvcc.compile_cuda = lambda code, _format="", *args, **options: compile_cuda(code, "ptx", *args, **options)
