"""The runtime shim, which runs each launch at once."""

import ctypes
import functools
import os
from collections import OrderedDict
from collections.abc import Sequence
from ctypes import POINTER, Structure, byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from weakref import ref

from .._errors import KernelFailure, Unrunnable
from .._program import find_shim

OUT_OF_MEMORY = 2
MOST_DYNAMIC_SHARED, LARGE_CLUSTERS = 8, 14  # CUfunction_attribute.
CLUSTER_DIMENSION, STREAM_SERIALIZATION = 4, 6  # CUlaunchAttributeID.
MEMORY_BYTES = 8 << 30


class LaunchAttribute(Structure):
    _fields_ = (("id", c_uint64), ("value", c_uint32 * 16))


class LaunchConfig(Structure):
    _fields_ = (
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("shared_bytes", c_uint32),
        ("stream", c_void_p),
        ("attributes", POINTER(LaunchAttribute)),
        ("attribute_count", c_uint32),
    )


class EmulatedGpu:
    def __init__(self, arch: str) -> None:
        self.arch = arch
        self.functions: dict[tuple[bytes, str], c_void_p] = {}
        self.loans: OrderedDict[int, ref[Loan]] = OrderedDict()  # By address, the least recently used first.
        self.library_call = ""  # The last that torch made of a library that the emulator cannot run.

    @property
    def is_amd(self) -> bool:
        return self.arch.startswith("gfx")

    @functools.cached_property
    def shim(self) -> ctypes.CDLL:
        os.environ["TILEFUZZ_EMULATED_ARCH"] = self.arch
        # By this name, so that other libraries find it as the driver.
        shim = ctypes.CDLL(str(find_shim() / "libcuda.so.1"))
        shim.tilefuzz_describe.restype = shim.tilefuzz_take_failure.restype = c_char_p
        shim.tilefuzz_host_address.restype = shim.tilefuzz_count_launches.restype = c_uint64
        shim.tilefuzz_serve_python()
        return shim

    def load(self) -> None:
        """Otherwise the shim is loaded when it is first needed."""
        _ = self.shim

    @functools.cached_property
    def _row(self) -> dict[str, str]:
        return dict(line.split("=") for line in self.shim.tilefuzz_describe().decode().splitlines())

    def __getitem__(self, key: str) -> int:
        """A number in the GPU's row."""
        return int(self._row[key])

    @property
    def model(self) -> str:
        return self._row["model"]

    @property
    def sm_count(self) -> int:
        return int(self.shim.tilefuzz_count_multiprocessors())

    @property
    def launches(self) -> int:
        return int(self.shim.tilefuzz_count_launches())

    def check(self, error: int, doing: str) -> None:
        if error == 0:
            return
        failure = self.shim.tilefuzz_take_failure().decode()
        if failure.startswith("unrunnable: "):
            raise Unrunnable(failure.removeprefix("unrunnable: "))
        name = c_char_p()
        self.shim.cuGetErrorName(error, byref(name))
        raise KernelFailure(failure or f"{doing} failed: {(name.value or b'').decode()}")

    def host_address(self, address: int) -> int:
        return int(self.shim.tilefuzz_host_address(c_uint64(address)))

    def start_afresh(self) -> None:
        """An executor has put its own device behind the shim, which knows nothing of what the import did."""
        self.functions.clear()
        for weak in self.loans.values():
            if loan := weak():
                loan.address = 0
        self.loans.clear()

    def function(self, code: bytes, name: str) -> c_void_p:
        """`code` is PTX, or AMD's code object."""
        if (code, name) not in self.functions:
            module, function = c_void_p(), c_void_p()
            self.check(self.shim.cuModuleLoadData(byref(module), code), f"loading {name}")
            self.check(self.shim.cuModuleGetFunction(byref(function), module, name.encode()), f"finding {name}")
            self.shim.cuFuncSetAttribute(function, MOST_DYNAMIC_SHARED, self["shared_bytes"])
            self.shim.cuFuncSetAttribute(function, LARGE_CLUSTERS, 1)
            self.functions[code, name] = function
        return self.functions[code, name]

    def launch(
        self,
        function: c_void_p,
        grid: Sequence[int],
        block: Sequence[int],
        shared: int,
        arguments: Sequence[bytes],
        *,
        cluster: Sequence[int] = (),
        overlaps_previous: bool = False,
    ) -> None:
        """Of each argument, as many bytes are taken as its parameter has."""
        attributes = [LaunchAttribute(STREAM_SERIALIZATION, (overlaps_previous,))]
        if cluster:
            attributes.append(LaunchAttribute(CLUSTER_DIMENSION, tuple(cluster)))
        listed = (LaunchAttribute * len(attributes))(*attributes)
        config = LaunchConfig(tuple(grid), tuple(block), shared, None, listed, len(attributes))
        pointers = (c_char_p * len(arguments))(*arguments)
        self.check(self.shim.cuLaunchKernelEx(byref(config), function, pointers, None), "the launch")

    def tensor_map(
        self,
        element: int,
        address: int,
        extents: Sequence[int],
        strides: Sequence[int],
        box: Sequence[int],
        *modes: int,
    ) -> bytes:
        """As cuTensorMapEncodeTiled. The innermost axis comes first; `modes` are the swizzle and the fill."""
        made = ctypes.create_string_buffer(128)
        rank = len(extents)
        swizzle, fill = modes
        sizes = (c_uint64 * rank)(*extents), (c_uint64 * rank)(*strides), (c_uint32 * rank)(*box)
        steps = (c_uint32 * rank)(*[1] * rank)
        error = self.shim.cuTensorMapEncodeTiled(
            made, element, rank, c_void_p(address), *sizes, steps, 0, swizzle, 0, fill
        )
        self.check(error, "cuTensorMapEncodeTiled")
        return made.raw


class Loan:
    """Memory of the host's that kernels may reach, with exact bounds. It gets an address when one is first needed."""

    def __init__(self, gpu: EmulatedGpu) -> None:
        self.gpu = gpu
        self.name = ""
        self.address = 0
        self.memory = (0, 0)
        self.used_at = 0  # The count of launches then.

    def address_of(self, host: int, size: int, name: str = "") -> int:
        """Reports call it by the first name that it is given."""
        if self.memory != (host, size):
            self.end()
        if not self.address:
            self._begin(host, size)
        if name and not self.name:
            self.name = name
            self.gpu.shim.tilefuzz_rename(c_uint64(self.address), name.encode())
        self.gpu.loans.move_to_end(self.address)
        self.used_at = self.gpu.launches
        return self.address

    def _begin(self, host: int, size: int) -> None:
        address = c_uint64()
        name = (self.name or "a tensor").encode()
        while (
            error := self.gpu.shim.tilefuzz_lend(byref(address), c_void_p(host), c_size_t(size), name)
        ) == OUT_OF_MEMORY:
            oldest = next((loan for weak in self.gpu.loans.values() if (loan := weak())), None)
            if oldest is None or oldest.used_at == self.gpu.launches:
                raise Unrunnable(f"the emulator has no room for more than {len(self.gpu.loans)} tensors in one launch")
            oldest.end()
        self.gpu.check(error, "mapping a tensor")
        self.address, self.memory = address.value, (host, size)
        self.gpu.loans[self.address] = ref(self)

    def end(self) -> None:
        if self.address:
            self.gpu.shim.cuMemFree_v2(c_uint64(self.address))
            del self.gpu.loans[self.address]
            self.address = 0

    def __del__(self) -> None:
        self.end()
