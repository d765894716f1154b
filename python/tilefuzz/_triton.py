"""Turns a function that launches Triton kernels into a kernel target, with no GPU and no PyTorch.

`build` runs the function on views with no memory behind them, and compiles each launch with the specialisation that
Triton's own binder gives its arguments. It notes the launches, and `run` replays them on the device.
"""

import importlib
import json
import struct
from collections.abc import Callable
from typing import Any
from unittest import mock

from ._calls import Build, Declare, Run
from ._dlpack import CPU
from ._errors import Mistake, Refused
from ._function import call_by_names, operand
from ._tensor import Tensor
from ._triton_launch import check_version, flatten, in_workgroups

# struct's codes, by Triton's names for the types of scalars.
SCALARS = {"u1": "b", "i1": "b", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "u8": "B", "u16": "H", "u32": "I"}
SCALARS |= {"u64": "Q", "fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
MOST_THREADS = 1024
BITS = {"f32": 32, "i32": 32, "f16": 16, "bf16": 16, "i8": 8}


def declare_specialisation(t: Declare) -> None:
    """Triton compiles anew for an integer that is 1 or a multiple of 16. These keys keep a sweep to one compile.

    They only steer: each case is specialised by its own arguments.
    """
    t._add("builds_each_case", "")
    t.build_keys("a_type", "b_type", "d_type", "a_layout", "b_layout", "d_layout")
    for axis in "mnk":
        t.choice(f"{axis}_is", ["any", "any", "any", "multiple_of_16", "multiple_of_16", "multiple_of_16", "one"])
        t._add("derived_key", f"{axis}_is")
        t.rule(
            f"{axis}_is == ({axis} == 1 ? one : {axis} % 16 == 0 ? multiple_of_16 : any)",
            f"{axis}_is says how Triton specialises {axis}",
        )
    slack = [key for key in t.keys if key.endswith(("_pad", "_offset"))]
    if slack:
        t.choice("slack_is", ["multiple_of_16", "multiple_of_16", "multiple_of_16", "any"])
        t._add("derived_key", "slack_is")
    for key in slack:
        t.rule(f"slack_is == any or {key} % 16 == 0", "slack_is says whether pads and offsets keep their alignment")


class Compiler:
    def __init__(self, b: Build) -> None:
        self.triton = importlib.import_module("triton")
        check_version(self.triton)
        self.jit = importlib.import_module("triton.runtime.jit")
        self.compiler = importlib.import_module("triton.compiler")
        gpu_target = importlib.import_module("triton.backends.compiler").GPUTarget
        self.is_amd = b["gpu.vendor"] == "amd"
        backend, arch = ("hip", b["arch"]) if self.is_amd else ("cuda", b["sm"])
        self.target = gpu_target(backend, arch, b["gpu.lanes"])
        self.shared_limit = b["gpu.shared_bytes"]
        self.tensor_memory_limit = b["gpu.tensor_memory_columns"]
        self.backend = self.compiler.make_backend(self.target)
        if self.is_amd:  # The same test, which else imports PyTorch first.
            type(self.backend).is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 2**31)
        self.binders: dict[Any, Any] = {}
        self.compiled: dict[str, Any] = {}

    def specialise(self, kernel: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any], list[Any]]:
        """Returns the compiled kernel, its arguments by name, and their types."""
        kwargs.setdefault("debug", bool(kernel.debug))
        if kernel not in self.binders:
            self.binders[kernel] = self.jit.create_function_from_signature(
                kernel.signature, kernel.params, self.backend
            )
        bound, specialisation, options = self.binders[kernel](*args, **kwargs)
        key = f"{id(kernel)} {specialisation} {options}"
        if key not in self.compiled:
            if len(self.compiled) > 64:
                del self.compiled[next(iter(self.compiled))]
            parsed, signature, constants, attrs = kernel._pack_args(
                self.backend, kwargs, bound, specialisation, options
            )
            source = self.compiler.ASTSource(kernel, signature, constants, attrs)
            try:
                self.compiled[key] = self.triton.compile(source, target=self.target, options=parsed.__dict__)
            except Exception as error:  # The rest of the sweep would fail the same way, and as slowly.
                self.compiled[key] = error
        if isinstance(self.compiled[key], Exception):
            raise self.compiled[key]
        return self.compiled[key], bound, [entry[0] for entry in specialisation]


class Recording:
    """The launches of one case."""

    def __init__(self, compiler: Compiler, b: Build) -> None:
        self.compiler = compiler
        self.b = b
        self.workspaces: list[int] = []
        self.launches: list[dict[str, Any]] = []

    def workspace(self, count: int, type: str = "f32") -> Tensor:
        """A flat tensor for the kernels to use between them."""
        self.workspaces.append(count * BITS[type] // 8)
        name = str(len(self.workspaces) - 1)
        return Tensor(name, type, BITS[type], (count,), (1,), 4096, self.workspaces[-1], (CPU, 0))

    def launch(self, kernel: Any, args: Any, grid: Any, kwargs: dict[str, Any]) -> None:
        compiled, bound, types = self.compiler.specialise(kernel, args, kwargs)
        about = compiled.metadata
        if about.shared > self.compiler.shared_limit:
            raise Refused("Triton needs more shared memory than the GPU has")
        if (getattr(about, "tmem_size", None) or 0) > self.compiler.tensor_memory_limit:
            raise Refused("Triton needs more tensor memory than the GPU has")
        threads = about.num_warps * self.compiler.target.warp_size
        if threads > MOST_THREADS:
            raise Refused("Triton needs more threads in a workgroup than the GPU allows")
        grid = [int(extent) for extent in (*(grid(bound) if callable(grid) else grid), 1, 1)[:3]]
        if 0 in grid:
            return

        grid, cluster = in_workgroups(grid, about)

        arguments: list[tuple[str, Any]] = []
        for name, value in flatten(types, bound.values()):
            if isinstance(value, Tensor):
                arguments.append(("P", value.name))
            elif name in SCALARS:
                arguments.append((SCALARS[name], value))
            else:
                raise Mistake(f"{kernel.__name__} is given a {name}. Pass tilefuzz's tensors and numbers alone.")
        # Triton appends two pointers: scratch memory, for descriptors that are made on the device, and its profiler's.
        scratch = getattr(about, "global_scratch_size", 0) * grid[0] * grid[1] * grid[2]
        arguments += [("P", self.workspace(scratch, "i8").name if scratch else None), ("P", None)]

        module = str(len(self.launches))
        self.b.module(module, compiled.asm["hsaco" if self.compiler.is_amd else "cubin"])
        if not self.compiler.is_amd:
            self.b.ptx(module, compiled.asm["ptx"])
        call = [f"{module}/{about.name}", grid, [threads], about.shared]
        options = {"cluster": cluster, "overlaps_previous": bool(getattr(about, "launch_pdl", False))}
        self.launches.append({"call": call, "with": arguments, "options": options})


class TritonTarget:
    def __init__(self, function: Callable[..., Any], batched: bool) -> None:
        self.function = function
        self.batched = batched
        self.compilers: dict[str, Compiler] = {}

    def build(self, b: Build) -> None:
        if b["arch"] not in self.compilers:
            self.compilers[b["arch"]] = Compiler(b)
        compiler = self.compilers[b["arch"]]
        recording = Recording(compiler, b)

        def record(kernel: Any, /, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> None:
            recording.launch(kernel, args, grid, kwargs)

        def autotune(*_args: Any, **_kwargs: Any) -> None:
            raise Mistake("it launches an autotuned kernel. Launch `kernel.fn`, and declare its configs as choices.")

        with (
            mock.patch.object(compiler.jit.JITFunction, "run", record),
            mock.patch.object(compiler.triton.runtime.Autotuner, "run", autotune),
        ):
            extras = {"workspace": recording.workspace}
            call_by_names(self.function, b, lambda name: operand(b, name, self.batched), extras)
        if not recording.launches:
            raise Mistake("its launch function launched no Triton kernel")
        b.note("launches", json.dumps({"workspaces": recording.workspaces, "launches": recording.launches}))

    def run(self, r: Run) -> None:
        plan = json.loads(r.note("launches"))
        workspaces = [r.workspace(size) for size in plan["workspaces"]]

        def address(name: str | None) -> int:
            if name is not None and name.isdigit():
                return workspaces[int(name)]
            tensor = None if name is None else r.tensor(name)
            return 0 if tensor is None else tensor.address

        for launch in plan["launches"]:
            codes = "".join(code for code, _ in launch["with"])
            values = [address(value) if code == "P" else value for code, value in launch["with"]]
            kernel, grid, block, shared = launch["call"]
            r.launch(kernel, grid, block, shared, struct.pack(codes, *values), **launch["options"])
