"""Tensors that say they are on `cuda`. They lie in the host's memory, where torch's own operators work on them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from .. import _dlpack
from .._errors import Unrunnable
from .emulated_gpu import EmulatedGpu, Loan

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
MARK = "_tilefuzz_place"  # An attribute of a storage, which all of its views share.
POISON = 0xFF  # NaN in every float format that has one.
EMPTY = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
PRODUCTS = {"matmul", "__matmul__", "mm", "bmm", "addmm", "baddbmm", "linear", "einsum", "_scaled_mm", "_int_mm"}
ANSWERS = {"device": CUDA, "is_cuda": True, "is_cpu": False, "get_device": 0, "record_stream": None}


@dataclass
class Buffer:
    """One of a case's own, which the device already has."""

    address: int

    def address_of(self, host: int, size: int, name: str = "") -> int:
        return self.address


def _storage(value: Any) -> Any:
    has_one = isinstance(value, torch.Tensor) and torch._C._has_storage(value) and not value.is_meta
    return value.untyped_storage() if has_one else None


def _place(value: Any) -> Loan | Buffer | None:
    return getattr(_storage(value), MARK, None)


def _storages(values: Any) -> Iterator[Any]:
    return (storage for value in tree_leaves(values) if (storage := _storage(value)) is not None)


def address_of(tensor: Any, name: str = "") -> int | None:
    """For the device. None for a tensor that is not on it."""
    with torch._C.DisableTorchFunction():
        place = _place(tensor)
        if place is None:
            return None
        storage = tensor.untyped_storage()
        if storage.nbytes() == 0:
            return 0
        start = place.address_of(storage.data_ptr(), storage.nbytes(), name)
        return start + int(tensor.storage_offset() * tensor.element_size())


def adopt(tensor: Any, address: int) -> Any:
    """Its memory is the emulator's, at this address."""
    setattr(tensor.untyped_storage(), MARK, Buffer(address))
    return tensor


def _wanted_device(name: str, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, tuple[Any, ...]]:
    """The device that a call asks for, if any, and its arguments less that."""
    if kwargs.get("device") is not None:
        return torch.device(kwargs["device"]) if not isinstance(kwargs["device"], int) else CUDA, args
    if name == "to" and len(args) > 1 and isinstance(args[1], torch.Tensor):
        return CUDA if _place(args[1]) else args[1].device, (args[0], args[1].dtype, *args[2:])
    if name == "to" and len(args) > 1 and isinstance(args[1], str | torch.device | int):
        return CUDA if isinstance(args[1], int) else torch.device(args[1]), (args[0], CPU, *args[2:])
    if func in torch.utils._device._device_constructors():
        return torch.utils._device.CURRENT_DEVICE, args
    return None, args


class OnEmulator(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, gpu: EmulatedGpu) -> None:
        super().__init__()
        self.gpu = gpu

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        name = getattr(func, "__name__", "")
        if name == "__get__":
            name = getattr(getattr(func, "__self__", None), "__name__", "")
            return ANSWERS[name] if name in ANSWERS and _place(args[0]) else func(*args)
        if args and _place(args[0]):
            if name in ANSWERS:
                return ANSWERS[name]
            if name == "data_ptr":
                return address_of(args[0])
            if name in ("__dlpack__", "__dlpack_device__"):
                return self.export(args[0], name)
        if name == "pin_memory":
            return args[0]
        if name in ("cuda", "cpu") and args and isinstance(args[0], torch.Tensor):
            return self.call("to", torch.Tensor.to, (args[0], name), {})
        return self.call(name, func, args, kwargs)

    def export(self, tensor: Any, name: str) -> Any:
        device = (_dlpack.ROCM if self.gpu.is_amd else _dlpack.CUDA, 0)
        if name == "__dlpack_device__":
            return device
        return _dlpack.moved(torch._C._to_dlpack(tensor.detach()), address_of(tensor) or 0, device)

    def call(self, name: str, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = list(_storages((args, kwargs)))
        wanted, moved_args = _wanted_device(name, func, args, kwargs)
        is_on_device = wanted.type == "cuda" if wanted is not None else any(hasattr(each, MARK) for each in given)
        if wanted is not None and wanted.type in ("cuda", "cpu"):
            args = moved_args
            if name != "to" or "device" in kwargs:
                kwargs["device"] = CPU
        kwargs.pop("pin_memory", None)
        if is_on_device and name in PRODUCTS:
            self.gpu.library_call = f"torch's {name.strip('_')} runs in {'hipBLASLt' if self.gpu.is_amd else 'cuBLAS'}"

        try:
            result = func(*args, **kwargs)
        except NotImplementedError as error:
            native = re.match(r"Could not run '(\S+)' with arguments from the 'CPU' backend", str(error))
            if native is None or not is_on_device:
                raise
            raise Unrunnable(f"the operator {native[1]} is compiled for GPUs alone, so the emulator lacks it") from None

        if wanted is not None and any(
            _storage(result) is each and hasattr(each, MARK) != is_on_device for each in given
        ):
            result = result.clone()
        for storage in _storages(result) if is_on_device else ():
            if any(storage is each for each in given):
                continue
            setattr(storage, MARK, Loan(self.gpu))
            if name in EMPTY:
                storage.fill_(POISON)
        return result
