"""Hosts a Python target: `python -m tilefuzz._host LIBRARY TARGET.py ...`. tilefuzz starts it."""

import ctypes
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from . import _abi, _no_gpu
from ._autotune import ConfigKeys, reachable_autotuners, take_first_that_fits
from ._calls import Build, Call, Declare, Run
from ._errors import (
    Mistake,
    Refused,
    Unchecked,
    Unrunnable,
    Unwind,
    describe,
    failed_import,
    lacks_memory,
    lacks_resources,
    with_compiler_error,
)
from ._function import is_batched, run_matmul
from ._triton import TritonTarget, declare_specialisation

STOPS = {Mistake: _abi.MISTAKE, Refused: _abi.REFUSED, Unrunnable: _abi.UNRUNNABLE, Unchecked: _abi.UNCHECKED}


def load_file(path: Path) -> ModuleType:
    """Under a name of its own, so that a file called triton.py shadows nothing; its neighbours can be imported."""
    spec = importlib.util.spec_from_file_location("tilefuzz_target", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module


def load_test(path: Path, name: str) -> SimpleNamespace:
    """A function under `@tilefuzz.fuzz`. Its file is imported as pytest does, within its package."""
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(root))
    module = importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    target = getattr(getattr(module, name, None), "tilefuzz_target", None)
    if not isinstance(target, SimpleNamespace):
        raise Mistake(f"{path.name} has no function {name} that is decorated with tilefuzz.fuzz")
    return target


class Host:
    def __init__(self, place: str) -> None:
        self.refusals: list[tuple[type[BaseException], re.Pattern[str]]] = []
        self.batched = False
        self.triton: TritonTarget | None = None
        self.configs: ConfigKeys | None = None
        self.has_run = False
        self.output = os.dup(2)  # tilefuzz gives it a file. The target may put anything in its place.
        self.module: Any = None
        self.load_error: BaseException | None = None
        path, _, test = place.partition(".py::")
        try:
            self.module = load_test(Path(f"{path}.py"), test) if test else load_file(Path(path))
        except BaseException as error:  # It is reported when the target is asked to declare itself.
            self.load_error = error
        self.is_kernel = hasattr(self.module, "launch") or hasattr(self.module, "build")

    def declare(self, t: Declare) -> None:
        if isinstance(self.load_error, Unrunnable):
            raise Mistake(str(self.load_error))
        if self.load_error is not None:
            raise self.load_error
        ways = [name for name in ("matmul", "launch", "run") if callable(getattr(self.module, name, None))]
        if not hasattr(self.module, "declare") or len(ways) != 1:
            found = " and ".join(ways) or "none"
            raise Mistake(f"it needs a function declare, and one of matmul, launch and run, of which it has {found}")
        self.module.declare(t)
        self.refusals = t.refusals
        self.batched = is_batched(t)
        if ways == ["launch"]:
            declare_specialisation(t)
            self.triton = TritonTarget(self.module.launch, self.batched)
        if ways == ["matmul"]:
            self.configs = ConfigKeys(t, [*t.autotuners, *reachable_autotuners(self.module.matmul)])

    def build(self, b: Build) -> None:
        (self.triton or self.module).build(b)

    def run(self, r: Run) -> None:
        if not self.has_run and _no_gpu.gpu:
            _no_gpu.gpu.start_afresh()
        self.has_run = True
        if self.configs is not None:
            self.configs.case = r
            run_matmul(self.module.matmul, r, self.batched)
        else:
            (self.triton or self.module).run(r)

    def classify(self, error: BaseException, otherwise: int) -> tuple[int, str]:
        for kind, why in STOPS.items():
            if isinstance(error, kind):
                return why, str(error)
        if isinstance(error, SystemExit):
            return _abi.MISTAKE, f"it called exit({error.code!r}). To decline a case, raise tilefuzz.Refused."
        is_declared = any(isinstance(error, kind) and pattern.search(str(error)) for kind, pattern in self.refusals)
        if otherwise != _abi.MISTAKE and not is_declared and (reason := failed_import(error)):
            return _abi.UNRUNNABLE, reason
        if (
            otherwise != _abi.MISTAKE
            and _no_gpu.gpu
            and _no_gpu.NEEDS_HARDWARE.search(headline := describe(error).splitlines()[0])
        ):
            return _abi.UNRUNNABLE, f"it uses a library that cannot work on an emulated GPU: {headline}"
        if otherwise != _abi.MISTAKE and not is_declared and lacks_memory(error):
            return _abi.UNRUNNABLE, "there is no room for what the target allocates"
        if is_declared or lacks_resources(error):
            # Without its numbers, so that like reasons are counted together.
            return _abi.REFUSED, re.sub(r"\b\d+(x\d+)*\b", "N", describe(error).splitlines()[0])[:160]
        return otherwise, ("it raised " if otherwise == _abi.MISTAKE else "") + describe(error)

    def entry(self, context: type[Call], function: Callable[[Any], None], on_exception: int) -> Any:
        def enter(api: Any, call: int) -> None:
            given = context(api.contents, call)
            printed = os.fstat(self.output).st_size
            try:
                function(given)
            except Unwind:
                pass
            except BaseException as error:  # Nothing may cross the boundary.
                why, message = self.classify(error, on_exception)
                if context is Run:  # The program adds what a build has printed.
                    message = with_compiler_error(
                        message, os.pread(self.output, 1 << 20, printed).decode(errors="replace")
                    )
                given._stop(why, message)

        return _abi.Function(enter)


def main(library: str, place: str, *arguments: str) -> None:
    """`arguments` are `answer SOCKET`, or `execute MEMORY DEVICE NUMBER`."""
    api, _, device = arguments[2].partition(":") if arguments[0] == "execute" else ("", "", "")
    arch = device if api == "emu" else os.environ.pop("TILEFUZZ_ARCH_AT_IMPORT", "cpu")
    if arch != "cpu":
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # Each core has a worker.
        _no_gpu.install(arch)
        take_first_that_fits()
    host = Host(place)
    if hasattr(host.module, "matmul"):
        # Each brings a runtime that the executor must find loaded, and not load another of.
        if _no_gpu.gpu:
            _no_gpu.gpu.load()
        elif api == "hip" and importlib.util.find_spec("torch"):
            importlib.import_module("torch")
    target = _abi.Target(
        _abi.VERSION,
        host.entry(Declare, host.declare, _abi.MISTAKE),
        host.entry(Build, host.build, _abi.FAILED) if host.is_kernel else _abi.Function(),
        host.entry(Run, host.run, _abi.FAILED),
    )
    words = (ctypes.c_char_p * len(arguments))(*map(os.fsencode, arguments))
    os._exit(ctypes.CDLL(library).tilefuzz_host(ctypes.byref(target), len(arguments), words))


if __name__ == "__main__":
    main(*sys.argv[1:])
