"""DLPack capsules over memory that tilefuzz owns."""

import ctypes
import struct
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

CPU, CUDA, ROCM = 1, 2, 10

# DLDataTypeCode. The narrow floats need DLPack 1.1.
TYPE_CODES = {
    "i4": 0,
    "i8": 0,
    "i32": 0,
    **{f"i{bits}": 0 for bits in (2, 3, 5, 6, 7)},
    **{f"u{bits}": 1 for bits in range(2, 9)},
    "nf4": 1,
    "iq4_nl": 1,
    "f16": 2,
    "f32": 2,
    "tf32": 2,
    "bf16": 4,
    "e4m3": 10,
    "e4m3fnuz": 11,
    "e5m2": 12,
    "e5m2fnuz": 13,
    "e8m0": 14,
    "e2m3": 15,
    "e3m2": 16,
    "e2m1": 17,
}


class _Managed(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("context", c_void_p),
        ("deleter", c_void_p),
    )


_libc = ctypes.CDLL(None)
_malloc = ctypes.CFUNCTYPE(c_void_p, ctypes.c_size_t)(("malloc", _libc))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_NAME = b"dltensor"
_FREE = ctypes.cast(_libc.free, c_void_p).value
_MANAGED_LAYOUT = "PiiiBBHPPQPP"  # Packing it is much quicker than filling in a Structure.


def moved(made: object, address: int, device: tuple[int, int]) -> object:
    """Another's capsule, which now says that its memory lies elsewhere."""
    managed = _Managed.from_address(_open_capsule(made, _NAME))
    managed.data, managed.byte_offset = address, 0
    managed.device_type, managed.device_id = device
    return made


def capsule(
    address: int, device: tuple[int, int], code: int, bits: int, shape: Sequence[int], strides: Sequence[int]
) -> object:
    """The description is one block from malloc, so that `free` is its deleter, on any thread and at any time."""
    rank = len(shape)
    size = ctypes.sizeof(_Managed)
    block = _malloc(size + 16 * rank)
    fields = address, *device, rank, code, bits, 1, block + size, block + size + 8 * rank, 0, 0, _FREE
    ctypes.memmove(block, struct.pack(f"{_MANAGED_LAYOUT}{2 * rank}q", *fields, *shape, *strides), size + 16 * rank)
    return _new_capsule(block, _NAME, None)
