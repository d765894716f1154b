"""What a target's functions are given. They mirror tilefuzz/target.hpp."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from . import _abi, _dlpack
from ._errors import Unrunnable, Unwind
from ._tensor import Tensor

Word = int | float | str
Values = Word | Iterable[Word]
T = TypeVar("T")


def _word(value: Word) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def as_text(values: Values) -> str:
    """As `--set` writes them."""
    if isinstance(values, range) and values.step == 1 and values:
        return f"{values[0]}..{values[-1]}"
    return _word(values) if isinstance(values, int | float | str) else ",".join(map(_word, values))


def _checked(result: T | None) -> T:
    if result is None or result == 0:
        raise Unwind
    return result


@functools.cache
def hash_folder(folder: Path) -> str:
    """Of the names and contents of all files under it, as they are when this is first called."""
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(f"{path.relative_to(folder)}:{path.stat().st_size}:".encode() + path.read_bytes())
    return digest.hexdigest()


class Call:
    def __init__(self, api: _abi.Api, call: int) -> None:
        self._api = api
        self._call = call

    def _stop(self, why: int, message: str) -> None:
        self._api.stop(self._call, why, message.encode(errors="replace"))


class Declare(Call):
    """docs/targets.md says what each declaration means."""

    def __init__(self, api: _abi.Api, call: int) -> None:
        super().__init__(api, call)
        self.keys: dict[str, str] = {}
        self.refusals: list[tuple[type[BaseException], re.Pattern[str]]] = []
        self.autotuners: list[Any] = []

    def _add(self, what: str, first: str, second: str = "") -> None:
        _checked(self._api.declare(self._call, what.encode(), first.encode(), second.encode()))

    def name(self, name: str) -> None:
        self._add("name", name)

    def archs(self, *archs: str) -> None:
        for arch in archs:
            self._add("arch", arch)

    def choice(self, key: str, values: Iterable[Word]) -> None:
        """Simplest first. A value that is repeated is drawn more often."""
        self.keys[key] = values if isinstance(values, str) else ",".join(map(_word, values))
        self._add("choice", key, self.keys[key])

    def range(self, key: str, low: int, high: int) -> None:
        """Both ends are included."""
        self.choice(key, f"{low}..{high}")

    def define(self, name: str, expression: Word) -> None:
        self._add("define", name, _word(expression))

    def rule(self, expression: str, reason: str) -> None:
        self._add("rule", expression, reason)

    def checked_rule(self, expression: str, reason: str) -> None:
        """A rule that the target checks for itself. Some cases break it, and must be refused or come out right."""
        self._add("checked_rule", expression, reason)

    def build_keys(self, *keys: str) -> None:
        for key in keys:
            self._add("build_key", key)

    def run_keys(self, *keys: str) -> None:
        """The keys of the config that do not change the code."""
        for key in keys:
            self._add("run_key", key)

    def compile_together(self, same: Iterable[str], rename: Iterable[str]) -> None:
        """Configs of host code that agree in these keys may share one compile. Each then gets names of its own."""
        for key in same:
            self._add("family_key", key)
        for name in rename:
            self._add("config_name", name)

    def derived_keys(self, *keys: str) -> None:
        """Those that rules make follow from the others. No finding names them."""
        for key in keys:
            self._add("derived_key", key)

    def host_code(self) -> None:
        """The source holds host code too, which launches its kernels. `Run.call` enters it."""
        self._add("host_code", "")

    def keeps_to_stream(self) -> None:
        """It launches only on the default stream. tilefuzz then need not wait for the GPU around each case."""
        self._add("keeps_to_stream", "")

    def host_bound(self, executors: int) -> None:
        """Its host code sets the pace, as a JIT does. Up to so many processes then run it on one GPU."""
        self._add("host_bound", str(executors))

    def needs_gpu(self) -> None:
        """`matmul` compiles and runs by itself. `build` gives no code: it checks each case as far as it can."""
        self._add("needs_gpu", "")

    def numerics(self, **expressions: Word) -> None:
        for key, expression in expressions.items():
            self._add("numerics", key, _word(expression))

    def alignment(self, size: int) -> None:
        self._add("alignment", str(size))

    def refusal(self, exception: type[BaseException], match: str = "") -> None:
        """An exception of this type, whose message holds this regular expression, is a refusal and no finding."""
        self.refusals.append((exception, re.compile(match)))

    def autotuned(self, *kernels: Any) -> None:
        """Gives a key to autotuned Triton kernels that `matmul` reaches in a way that its code does not show."""
        self.autotuners += kernels

    def unavailable(self, reason: str) -> None:
        """This machine lacks something that the target needs."""
        self._add("unavailable", reason)


class Settings(Call):
    """The values of one case: `s["m"]`, or any expression, such as `s["ceil_div(m, tile_m)"]`."""

    def __getitem__(self, expression: str) -> Any:
        text: str = _checked(self._api.text(self._call, expression.encode())).decode()
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(text) if text[-1:].isdigit() else text
        return text

    def unrunnable(self, reason: str) -> NoReturn:
        """This machine lacks something that the case needs."""
        raise Unrunnable(reason)

    def _device(self) -> tuple[int, int]:
        return _dlpack.CPU, 0

    def tensor(self, name: str) -> Tensor | None:
        """Of shape (matrices, rows, columns). None where the problem has no such operand.

        In `run` and `matmul`, a name such as "b:awq" gives a copy in that layout.
        """
        raw = _abi.RawTensor()
        _checked(self._api.tensor(self._call, name.encode(), ctypes.byref(raw)))
        if raw.data is None:
            return None
        shape, strides = tuple(raw.shape), tuple(raw.strides)
        return Tensor(name, raw.type.decode(), raw.bits, shape, strides, raw.data, raw.bytes, self._device(), raw.host)


class Build(Settings):
    def _add(self, what: str, name: str, data: bytes | str = b"") -> None:
        data = data.encode() if isinstance(data, str) else data
        _checked(self._api.code(self._call, what.encode(), name.encode(), data, len(data)))

    def file(self, path: str) -> None:
        self._add("file", path)

    def source(self, name: str, data: bytes | str) -> None:
        self._add("source", name, data)

    def module(self, name: str, data: bytes) -> None:
        """More code, ready to load. Its kernels are launched as "NAME/KERNEL"."""
        self._add("module", name, data)

    def unit(self, name: str, text: str) -> None:
        """Another source file of a target with host code. It is compiled and cached apart, and linked in."""
        self._add("unit", name, text)

    def ptx(self, module: str, text: str) -> None:
        """The PTX that a module's cubin was assembled from. The ready file or source has the name ""."""
        self._add("ptx", module, text)

    def header(self, name: str, text: str) -> None:
        self._add("header", name, text)

    def include_path(self, path: str) -> None:
        self._add("include_path", path)

    def flag(self, flag: str) -> None:
        self._add("flag", flag)

    def define(self, macro: str, value: Word) -> None:
        self.flag(f"-D{macro}={_word(value)}")

    def includes_hash(self, text: str) -> None:
        """Stands for every included file in the cache's key. `hash_folder` makes one."""
        self._add("includes_hash", text)

    def refuse_errors(self, text: str) -> None:
        """A compile whose first error holds this text is a refusal, and no finding."""
        self._add("refuse_errors", text)

    def instruction(self, name: str) -> None:
        self._add("instruction", name)

    def note(self, name: str, text: str) -> None:
        self._add("note", name, text)


class Run(Settings):
    def _device(self) -> tuple[int, int]:
        api, _, index = self["@device"].partition(":")
        if api == "emu":
            return {"amd": _dlpack.ROCM, "nvidia": _dlpack.CUDA, "none": _dlpack.CPU}[self["gpu.vendor"]], 0
        return _dlpack.CUDA if api == "cuda" else _dlpack.ROCM, int(index)

    def upload(self, name: str, data: bytes, *, writable: bool = False) -> int:
        """Returns the address of a guarded copy on the device."""
        upload = self._api.upload_writable if writable else self._api.upload
        return int(_checked(upload(self._call, name.encode(), data, len(data))))

    def workspace(self, size: int) -> int:
        return int(_checked(self._api.workspace(self._call, size)))

    def launch(
        self,
        kernel: str,
        grid: Sequence[int],
        block: Sequence[int],
        shared: int,
        arguments: bytes,
        *,
        cluster: Sequence[int] = (),
        overlaps_previous: bool = False,
    ) -> None:
        """`arguments` are laid out as the kernel's parameters are, as by struct.pack.

        With `overlaps_previous`, it is a programmatic dependent launch.
        """
        launch = _abi.Launch(kernel.encode(), (*grid, 1, 1)[:3], (*block, 1, 1)[:3], shared, arguments, len(arguments))
        options = _abi.LaunchOptions((*cluster, 1, 1)[:3] if cluster else (0, 0, 0), overlaps_previous)
        _checked(self._api.launch_with(self._call, ctypes.byref(launch), ctypes.byref(options)))

    def call(self, function: str, arguments: bytes) -> None:
        """Calls the host code's `int function(const void* arguments, const char** message)`."""
        self.launch(function, (0, 0, 0), (0, 0, 0), 0, arguments)

    def reproduce(self, part: str, text: str) -> None:
        """Adds to a C++ reproducer, where r["reproducing"]. `part` is "head", "flags" or "call"."""
        data = text.encode()
        _checked(self._api.code(self._call, b"reproducer", part.encode(), data, len(data)))

    def note(self, name: str) -> str:
        return str(_checked(self._api.note(self._call, name.encode())).decode())

    @contextlib.contextmanager
    def preparing(self) -> Iterator[None]:
        """Holds the watchdog off, for imports, a JIT or autotuning."""
        self._api.preparing(self._call, 1)
        try:
            yield
        finally:
            self._api.preparing(self._call, 0)
