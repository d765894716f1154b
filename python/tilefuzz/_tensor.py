"""A view of one of a case's guarded buffers."""

from __future__ import annotations

import ctypes
import importlib
from dataclasses import dataclass, replace
from typing import Any

from . import _dlpack, _no_gpu

# PyTorch's names, which Triton knows too. It takes e8m0, and what is packed, as bytes.
DTYPES = {
    "f32": "float32",
    "tf32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
    "i8": "int8",
    "i32": "int32",
}


@dataclass(frozen=True)
class Tensor:
    """Strides count elements. It is valid only during its case."""

    name: str
    type: str  # "f16", "e4m3", ...
    bits: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    address: int
    nbytes: int
    device: tuple[int, int]  # As DLPack names it.
    host_address: int = 0

    @property
    def dtype(self) -> str:
        return DTYPES.get(self.type, "uint8")

    @property
    def T(self) -> Tensor:
        """With its last two axes exchanged."""
        shape, strides = self.shape, self.strides
        return replace(self, shape=shape[:-2] + shape[:-3:-1], strides=strides[:-2] + strides[:-3:-1])

    def size(self, dim: int) -> int:
        return self.shape[dim]

    def stride(self, dim: int | None = None) -> Any:
        return self.strides if dim is None else self.strides[dim]

    def data_ptr(self) -> int:
        return self.address

    def ptr_range(self) -> int:
        """Triton uses buffer instructions on AMD where this is under 2 GiB."""
        return self.nbytes

    def host_bytes(self) -> bytes:
        """A copy of the buffer as it was before the run, for repacking."""
        if not self.host_address:
            raise ValueError(f"{self.name} has no values here: only `run` and `matmul` may read them")
        return ctypes.string_at(self.host_address, self.nbytes)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, **_options: object) -> object:
        code = _dlpack.TYPE_CODES[self.type]
        return _dlpack.capsule(self.address, self.device, code, self.bits, self.shape, self.strides)

    def torch(self) -> Any:
        """A torch.Tensor over the same memory. One of under 8 bits an element is a flat tensor of bytes."""
        torch = importlib.import_module("torch")
        gpu = _no_gpu.gpu if self.device[0] != _dlpack.CPU else None
        place = (gpu.host_address(self.address), (_dlpack.CPU, 0)) if gpu else (self.address, self.device)
        # As integers, which every version of PyTorch takes.
        layout = (1, 8, [self.nbytes], [1]) if self.bits < 8 else (0, self.bits, self.shape, self.strides)
        tensor = torch.from_dlpack(_dlpack.capsule(*place, *layout)).view(getattr(torch, self.dtype))
        if gpu:
            importlib.import_module("._no_gpu.torch_tensors", __package__).adopt(tensor, self.address)
        return tensor
