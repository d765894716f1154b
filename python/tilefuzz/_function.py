"""Calls a plain function, which asks for what it needs by its parameters' names."""

import contextlib
import ctypes
import functools
import importlib.util
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from . import _no_gpu
from ._calls import Declare, Run, Settings
from ._dlpack import CPU
from ._errors import Mistake, Unchecked, Unrunnable
from ._tensor import Tensor

# A tensor's parameter has the tensor's name, but for these.
PARAMETERS = {"d": "out"}


def is_batched(t: Declare) -> bool:
    return "batch" in t.keys or "groups" in t.keys


def operand(settings: Settings, name: str, batched: bool) -> Tensor | None:
    """A target that declares no batch gets matrices. With experts, B and what goes with it have an axis for those."""
    tensor = settings.tensor(name)
    if tensor is None or batched or (name.startswith("b") and "topk_ids" in settings["@tensors"]):
        return tensor
    return replace(tensor, shape=tensor.shape[1:], strides=tensor.strides[1:])


@functools.cache
def _parameters_of(function: Callable[..., Any]) -> list[tuple[str, bool, bool]]:
    """Each one's name, whether it has no default, and whether it is the count of groups."""
    parameters = inspect.signature(function).parameters.values()
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD, parameter.POSITIONAL_ONLY):
            raise Mistake(f"{function.__name__} must name each parameter that it wants, and has {parameter}")
    return [
        (x.name, x.default is x.empty, x.name == "groups" and "Tensor" not in str(x.annotation)) for x in parameters
    ]


@functools.cache
def _wants_torch(function: Callable[..., Any]) -> bool:
    annotations = [str(parameter.annotation) for parameter in inspect.signature(function).parameters.values()]
    wants_views = any("tilefuzz" in text and "Tensor" in text for text in annotations)
    return not wants_views and importlib.util.find_spec("torch") is not None


def call_by_names(
    function: Callable[..., Any], settings: Settings, tensor: Callable[[str], Any], extras: Mapping[str, Any]
) -> Any:
    tensors = {PARAMETERS.get(name, name): name for name in str(settings["@tensors"]).split(",")}
    arguments = {}
    for name, is_required, is_count in _parameters_of(function):
        if name in tensors and not is_count:
            arguments[name] = tensor(tensors[name])
        elif name in extras:
            arguments[name] = extras[name]
        elif name == "settings":
            arguments[name] = settings
        elif is_required or settings[f"defined({name})"]:
            arguments[name] = settings[name]
    return function(**arguments)


def run_matmul(function: Callable[..., Any], r: Run, batched: bool) -> None:
    """The function is taken to be preparing throughout. The watchdog times the work that it leaves on the GPU."""

    def view(name: str) -> Any:
        tensor = operand(r, name, batched)
        return tensor.torch() if tensor is not None and _wants_torch(function) else tensor

    with r.preparing(), _requiring_a_launch(r):
        result = call_by_names(function, r, view, {})
        if isinstance(result, tuple) and len(result) == 2 and r.tensor("out_scale") is not None:
            _deliver(result[0], view("d"))
            _deliver(result[1], view("out_scale"))
        elif result is not None:
            _deliver(result, view("d"))


@contextlib.contextmanager
def _requiring_a_launch(r: Run) -> Iterator[None]:
    """With an emulated GPU, torch's own operators run on the CPU, and are not under test."""
    gpu = _no_gpu.gpu
    if gpu is None or r["arch"] == "cpu":
        yield
        return
    launches = gpu.launches
    gpu.library_call = ""
    yield
    if gpu.launches == launches and gpu.library_call:
        raise Unrunnable(f"no kernel was launched: {gpu.library_call}, whose code the emulator cannot run")
    if gpu.launches == launches:
        raise Unchecked("no kernel was launched")


def _deliver(result: Any, out: Any) -> None:
    if isinstance(out, Tensor):
        if isinstance(result, Tensor) and result == out:
            return
        if out.device[0] != CPU:
            raise Mistake("with no PyTorch, matmul must write to `out` on a GPU, and return nothing")
        out = _writable_array(out)
    if not hasattr(result, "shape") or not hasattr(result, "dtype"):
        raise Mistake(f"matmul returned {type(result).__name__}. It should write to `out`, or return a tensor.")
    if tuple(result.shape) != tuple(out.shape) or result.dtype != out.dtype:
        raise Mistake(
            f"matmul returned {result.dtype} of shape {tuple(result.shape)}, "
            f"and the problem's output is {out.dtype} of shape {tuple(out.shape)}"
        )
    out[...] = result


def _writable_array(tensor: Tensor) -> Any:
    """NumPy makes what comes by DLPack before 1.0 read-only."""
    numpy = importlib.import_module("numpy")
    memory = (ctypes.c_char * tensor.nbytes).from_address(tensor.address)
    strides = [stride * tensor.bits // 8 for stride in tensor.strides]
    return numpy.ndarray(tensor.shape, tensor.dtype, memory, strides=strides)
