"""What `torch.cuda` says and does, for one emulated GPU on which all work is over at once."""

import contextlib
import functools
import inspect
import os
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .emulated_gpu import MEMORY_BYTES, EmulatedGpu
from .torch_tensors import CUDA, OnEmulator

NOTHING_TO_DO = """init _lazy_init synchronize set_device set_device_index set_stream empty_cache ipc_collect
manual_seed manual_seed_all set_rng_state reset_peak_memory_stats"""
ZERO = "current_device current_device_index memory_allocated max_memory_allocated memory_reserved max_memory_reserved"


class Properties:
    def __init__(self, gpu: EmulatedGpu) -> None:
        self._gpu = gpu
        self.name = gpu.model
        self.gcnArchName = gpu.arch if gpu.is_amd else gpu.model
        self.major, self.minor = divmod(gpu["version"], 10)
        self.total_memory = MEMORY_BYTES
        self.warp_size = gpu["lanes"]
        self.L2_cache_size = gpu["l2_bytes"]
        self.max_threads_per_block = 1024
        self.max_threads_per_multi_processor = gpu["threads_per_multiprocessor"]
        self.regs_per_multiprocessor = 65536
        self.shared_memory_per_block = gpu["static_shared_bytes"]
        self.shared_memory_per_block_optin = gpu["shared_bytes"]
        self.shared_memory_per_multiprocessor = gpu["shared_per_multiprocessor"]
        self.is_integrated = 0

    @property
    def multi_processor_count(self) -> int:
        return self._gpu.sm_count


class Event:
    def __init__(self, *_args: object, **_options: object) -> None:
        self.time = 0.0

    def record(self, _stream: object = None) -> None:
        self.time = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end.time - self.time)

    def query(self) -> bool:
        return True

    def wait(self, _other: object = None) -> None:
        pass

    synchronize = wait


class Stream(contextlib.nullcontext[None]):
    cuda_stream = stream_id = 0
    device = CUDA

    def __init__(self, *_args: object, **_options: object) -> None:
        super().__init__()

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def synchronize(self, _other: object = None) -> None:
        pass

    wait_stream = wait_event = synchronize


def _answer(value: object) -> Callable[..., Any]:
    return lambda *_args, **_options: value


def _replace_queries(torch: Any, gpu: EmulatedGpu) -> None:
    properties = Properties(gpu)
    answers: dict[str, object] = dict.fromkeys(NOTHING_TO_DO.split()) | dict.fromkeys(ZERO.split(), 0)
    answers |= {
        "is_available": True,
        "is_initialized": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "get_device_name": gpu.model,
        "get_device_capability": (properties.major, properties.minor),
        "get_device_properties": properties,
        "get_arch_list": [gpu.arch],
        "get_rng_state": torch.get_rng_state(),
        "mem_get_info": (MEMORY_BYTES, MEMORY_BYTES),
        "current_accelerator": torch.device("cuda"),
        "current_stream": Stream(),
        "default_stream": Stream(),
    }
    for module in (torch.cuda, getattr(torch, "accelerator", SimpleNamespace())):
        for name, value in answers.items():
            if hasattr(module, name):
                setattr(module, name, _answer(value))
    torch.cuda.Event = Event
    torch.cuda.Stream = torch.cuda.ExternalStream = torch.cuda.stream = torch.cuda.device = torch.cuda.device_of = (
        Stream
    )
    torch._C._cuda_getCurrentRawStream = _answer(0)
    # Libraries tell the vendor by these.
    torch.version.hip = (torch.version.hip or "7.0.0") if gpu.is_amd else None
    torch.version.cuda = None if gpu.is_amd else torch.version.cuda or "13.0"


def _make_generators_on_host(torch: Any) -> None:
    real = torch.Generator

    class OfAnyDevice(type):
        def __call__(cls, device: object = None) -> Any:
            return real()

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, real)

    torch.Generator = OfAnyDevice("Generator", (), {"__module__": "torch"})


def _register_operators_for_host(torch: Any, gpu: EmulatedGpu) -> None:
    """torch dispatches on where a tensor really is, and leaves its modes behind as it enters an operator."""
    register = torch.library.Library.impl
    moved: set[tuple[str, str]] = set()
    # Older versions always let one kernel replace another.
    overriding = {"allow_override": True} if "allow_override" in inspect.signature(register).parameters else {}

    def impl(library: Any, name: Any, function: Any, dispatch_key: str = "", **options: Any) -> None:
        @functools.wraps(function)
        def in_mode(*args: Any, **kwargs: Any) -> Any:
            with OnEmulator(gpu):
                return function(*args, **kwargs)

        key = dispatch_key or library.dispatch_key
        operator = (library.ns, str(name))
        if library.ns in ("aten", "prims") or key not in ("CUDA", "CPU", "CompositeExplicitAutograd"):
            register(library, name, function, dispatch_key, **options)
        elif key == "CUDA":
            moved.add(operator)
            register(library, name, in_mode, "CPU", **options | overriding)
        elif key != "CPU" or operator not in moved:
            register(library, name, in_mode, dispatch_key, **options)

    torch.library.Library.impl = impl


def _export_through_python(torch: Any) -> None:
    """Launchers that take a tensor from torch's C++ would get the host's address."""
    os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"
    if "__dlpack_c_exchange_api__" in vars(torch.Tensor):
        del torch.Tensor.__dlpack_c_exchange_api__
    torch.utils.dlpack.to_dlpack = torch.to_dlpack = lambda tensor: tensor.detach().__dlpack__()


def adapt(torch: Any, gpu: EmulatedGpu) -> None:
    _replace_queries(torch, gpu)
    _make_generators_on_host(torch)
    _register_operators_for_host(torch, gpu)
    _export_through_python(torch)
    OnEmulator(gpu).__enter__()
