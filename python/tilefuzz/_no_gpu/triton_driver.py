"""A driver for Triton that launches on the emulator. Triton's own code binds, specialises and compiles."""

import importlib
import inspect
import itertools
import math
import struct
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from .._errors import Unrunnable
from .._triton_launch import check_version, flatten, in_workgroups
from .emulated_gpu import EmulatedGpu

FLOATS = {"fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
NULL = bytes(8)


def _pointer(value: Any, name: str) -> int:
    if value is None or isinstance(value, int):
        return value or 0
    tensor = getattr(value, "base", value)  # Of triton.reinterpret.
    if "torch" not in sys.modules or not isinstance(tensor, sys.modules["torch"].Tensor):
        return int(value.data_ptr())
    address = importlib.import_module(".torch_tensors", __package__).address_of(tensor, f"the tensor {name}")
    if address is None:
        raise ValueError(f"Pointer argument {name} cannot be accessed from Triton (cpu tensor?)")
    return int(address)


def _pack(kind: str, value: Any, name: str) -> bytes:
    if isinstance(value, bytes):
        return value
    if kind.startswith("*"):
        return struct.pack("Q", _pointer(value, name))
    if kind == "bf16":
        return struct.pack("f", value)[2:]
    return struct.pack(FLOATS[kind], value) if kind in FLOATS else struct.pack("Q", int(value) % 2**64)


class Utilities:
    def __init__(self, gpu: EmulatedGpu) -> None:
        self.gpu = gpu

    def get_device_properties(self, _device: int) -> dict[str, Any]:
        gpu = self.gpu

        class Properties(dict[str, Any]):
            """A target that asks for the count of multiprocessors is given fewer, so that waits until it does."""

            def __missing__(self, key: str) -> int:
                if key != "multiprocessor_count":
                    raise KeyError(key)
                return gpu.sm_count

        return Properties(
            arch=gpu.arch,
            max_shared_mem=gpu["shared_bytes"],
            max_num_regs=65536,
            max_threads_per_sm=gpu["threads_per_multiprocessor"],
            warpSize=gpu["lanes"],
        )

    def load_binary(self, name: str, *_rest: object) -> tuple[str, str, int, int, int]:
        """The module, the function, its registers, its spills and its most threads. The launcher loads the code."""
        return name, name, 0, 0, 1024

    def unload_module(self, _module: object) -> None:
        pass

    def fill_tma_descriptor(
        self,
        address: int,
        swizzle: int,
        size: int,
        element: int,
        box: Sequence[int],
        shape: Sequence[int],
        strides: Sequence[int],
        fill: int,
    ) -> bytes:
        in_bytes = [size * stride for stride in strides[-2::-1]]
        return self.gpu.tensor_map(element, address, shape[::-1], in_bytes, box[::-1], swizzle, fill)

    fill_tma_descriptor_tiled = fill_tma_descriptor

    def fill_tma_descriptor_im2col(self, *_args: object) -> bytes:
        raise Unrunnable("the emulator lacks TMA's im2col")


class Launcher:
    def __init__(self, gpu: EmulatedGpu, kernel: Any) -> None:
        self.gpu = gpu
        self.metadata = kernel.metadata
        self.signature = kernel.src.signature
        self.code = kernel.asm["hsaco"] if gpu.is_amd else kernel.asm["ptx"].encode()

    def arguments(self, values: Sequence[Any]) -> Iterator[bytes]:
        # NVIDIA's driver knows how to pass a descriptor, with TMA or without it.
        spread = importlib.import_module("triton.backends.nvidia.driver").make_tensordesc_arg
        layouts = iter(getattr(self.metadata, "tensordesc_meta", None) or itertools.repeat(None))
        for (name, types), given in zip(self.signature.items(), values, strict=True):
            for kind, value in flatten([types], [given]):
                if not kind.startswith("tensordesc"):
                    yield _pack(kind, value, name)
                    continue
                _pointer(value.base, name)
                base, *sizes = spread(*(value, next(layouts), None)[: len(inspect.signature(spread).parameters)])
                yield _pack("*", base, name)
                yield from (_pack("i64", size, name) for size in sizes)

    def __call__(self, x: int, y: int, z: int, stream: int, _function: object, _packed: object, *rest: Any) -> None:
        about_launch, before, after, *values = rest
        about = self.metadata
        grid, cluster = in_workgroups((x, y, z), about)
        scratch = None
        if size := getattr(about, "global_scratch_size", 0) * math.prod(grid):
            allocate = importlib.import_module("triton.runtime._allocation")._allocator.get()
            scratch = allocate(size, about.global_scratch_align, stream)
        # The last is the profiler's scratch.
        arguments = [*self.arguments(values), _pack("*", scratch, "of Triton's scratch"), NULL]

        if before is not None:
            before(about_launch)
        if 0 not in grid:
            function = self.gpu.function(self.code, about.name)
            block = (about.num_warps * self.gpu["lanes"], 1, 1)
            overlaps = bool(getattr(about, "launch_pdl", False))
            self.gpu.launch(function, grid, block, about.shared, arguments, cluster=cluster, overlaps_previous=overlaps)
        if after is not None:
            after(about_launch)


def _make_driver(triton: Any, gpu: EmulatedGpu, real: Any) -> Any:
    backend, arch = ("hip", gpu.arch) if gpu.is_amd else ("cuda", gpu["version"])
    target = triton.backends.compiler.GPUTarget(backend, arch, gpu["lanes"])
    driver = object.__new__(real)
    driver.utils = Utilities(gpu)
    driver.launcher_cls = lambda _source, _metadata: None  # See `load` below: a launcher needs the PTX too.
    driver.get_current_target = lambda: target
    driver.get_current_device = lambda: 0
    driver.get_current_stream = lambda _device=None: 0
    driver.set_current_device = lambda _device: None
    driver.get_device_capability = lambda _device=None: divmod(gpu["version"], 10)
    return driver


class VendorBlas:
    """Triton's tutorials make one as they are imported, to compare with."""

    def __init__(self, *_args: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise Unrunnable(f"{name} runs in cuBLASLt or hipBLASLt, whose code the emulator cannot run")


def adapt(triton: Any, gpu: EmulatedGpu) -> None:
    try:
        check_version(triton)
    except Unrunnable as error:
        refusal = error

        # PyTorch imports Triton too, and a target that launches none of its kernels is none the worse.
        def refuse(*_args: object, **_options: object) -> None:
            raise refusal

        triton.runtime.jit.JITFunction.run = refuse
        return

    backends = importlib.import_module("triton.backends").backends
    active = "amd" if gpu.is_amd else "nvidia"
    for name in {"amd", "nvidia"} & set(backends):
        backends[name].driver.is_active = staticmethod(lambda name=name: name == active)
    driver = _make_driver(triton, gpu, backends[active].driver)
    triton.runtime.driver._default = driver
    triton.runtime.driver.set_active(driver)

    triton._C.libtriton.nvidia.cublas.CublasLt = VendorBlas
    if hasattr(triton._C.libtriton.amd, "hipblas"):
        triton._C.libtriton.amd.hipblas.HipblasLt = VendorBlas

    compiled = triton.compiler.CompiledKernel
    check_resources = compiled._init_handles

    def load(kernel: Any) -> None:
        check_resources(kernel)
        kernel._run = kernel._run or Launcher(gpu, kernel)

    compiled._init_handles = load
