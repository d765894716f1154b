"""TileLang's own launcher runs on the runtime shim. It is made to compile to PTX."""

import ctypes
import hashlib
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from .._import_hooks import Hook
from .._program import find_shim
from .emulated_gpu import EmulatedGpu


def with_lasting_lines(code: str, folder: Path) -> str:
    """TileLang compiles a temporary file. Reports name this copy, and quote it."""
    path = folder / hashlib.sha256(code.encode()).hexdigest()[:16] / "tvm_kernels.cu"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.write_text(code)
    return f"#line 1 {json.dumps(str(path), ensure_ascii=False)}\n{code}"


def import_adapted(tilelang: Any, execute: Hook, gpu: EmulatedGpu) -> None:
    # A run on a GPU must not find this code.
    cache = Path(os.environ.get("TILELANG_CACHE_DIR", "~/.tilelang/cache")).expanduser()
    os.environ["TILELANG_CACHE_DIR"] = str(cache / "emulated")

    # PyTorch has made NVIDIA's runtime global, so TVM's is told to look among its own libraries first.
    importlib.import_module("torch")
    # Else each process spends seconds on compiling an extension, which would give it the host's addresses.
    extension: Any = importlib.import_module("tvm_ffi._optional_torch_c_dlpack")
    extension.load_torch_c_dlpack_extension = lambda: None
    gpu.load()
    for name in ("libstub_cudart.so", "libcudart_stub.so"):  # The second is 0.1.11's.
        ctypes.CDLL(str(find_shim() / name))
    runtime = Path(tilelang.__file__).parent / "lib/libtvm_runtime.so"
    if not runtime.exists():
        raise ImportError("the emulator needs TileLang 0.1.11 or later")
    ctypes.CDLL(str(runtime), os.RTLD_LAZY | os.RTLD_DEEPBIND | os.RTLD_GLOBAL)
    execute(tilelang)

    # Later releases allocate a kernel's outputs from C++. They are made to ask torch, whose tensors have exact bounds.
    abi: Any = sys.modules.get("tilelang.jit.abi")
    if abi is not None:
        abi._stamp_callee_allocated_decision = lambda function: function

    nvcc: Any = importlib.import_module("tilelang.contrib.nvcc")
    compile_cuda = nvcc.compile_cuda

    def compile_to_ptx(code: str, _format: str = "", *args: Any, **options: Any) -> Any:
        return compile_cuda(with_lasting_lines(code, cache.absolute() / "emulated/sources"), "ptx", *args, **options)

    nvcc.compile_cuda = compile_to_ptx
