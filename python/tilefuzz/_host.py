"""Hosts a Python target: `python -m tilefuzz._host LIBRARY TARGET.py ...`. tilefuzz starts it."""

import ctypes
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from . import _abi
from ._calls import Build, Call, Declare, Mistake, Refused, Run, Unwind
from ._function import is_batched, run_matmul
from ._triton import TritonTarget, declare_specialisation


def describe(error: BaseException) -> str:
    """One line, and then the traceback, less this package's own frames."""
    lines = [line for line in str(error).splitlines() if line.strip()] or [""]
    headline = lines[-1] if type(error).__name__ == "CompilationError" else lines[0]
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent and frame.line]
    rest = "".join(traceback.format_list(own[-4:]) + traceback.format_exception_only(error))
    return f"{type(error).__name__}: {headline}\n{rest}"


def missing_module(error: BaseException | None) -> str | None:
    """Libraries wrap the error in their own, so its causes count too."""
    while error is not None:
        if isinstance(error, ModuleNotFoundError):
            return error.name or str(error)
        error = error.__cause__
    return None


class Host:
    def __init__(self, path: Path) -> None:
        self.refusals: list[tuple[type[BaseException], re.Pattern[str]]] = []
        self.batched = False
        self.triton: TritonTarget | None = None
        self.module = ModuleType("unloaded")
        self.load_error: BaseException | None = None
        try:
            self.module = self.load(path)
        except BaseException as error:  # It is reported when the target is asked to declare itself.
            self.load_error = error
        self.is_kernel = hasattr(self.module, "launch") or hasattr(self.module, "build")

    @staticmethod
    def load(path: Path) -> ModuleType:
        """Under a name of its own, so that a file called triton.py shadows nothing; its neighbours can be imported."""
        spec = importlib.util.spec_from_file_location("tilefuzz_target", path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        sys.path.append(str(path.parent))
        spec.loader.exec_module(module)
        return module

    def declare(self, t: Declare) -> None:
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

    def build(self, b: Build) -> None:
        (self.triton or self.module).build(b)

    def run(self, r: Run) -> None:
        if hasattr(self.module, "matmul"):
            run_matmul(self.module.matmul, r, self.batched)
        else:
            (self.triton or self.module).run(r)

    def classify(self, error: BaseException, otherwise: int) -> tuple[int, str]:
        if isinstance(error, Mistake):
            return _abi.MISTAKE, str(error)
        if isinstance(error, SystemExit):
            return _abi.MISTAKE, f"it called exit({error.code!r}). To decline a case, raise tilefuzz.Refused."
        if isinstance(error, Refused):
            return _abi.REFUSED, str(error)
        if otherwise != _abi.MISTAKE and (missing := missing_module(error)):
            return _abi.UNRUNNABLE, f"Python has no module {missing}"
        lacks_room = type(error).__name__ == "OutOfResources" and type(error).__module__.startswith("triton.")
        if lacks_room or any(isinstance(error, kind) and pattern.search(str(error)) for kind, pattern in self.refusals):
            # Without its numbers, so that like reasons are counted together.
            return _abi.REFUSED, re.sub(r"\b\d+(x\d+)*\b", "N", describe(error).splitlines()[0])[:160]
        return otherwise, ("it raised " if otherwise == _abi.MISTAKE else "") + describe(error)

    def entry(self, context: type[Call], function: Callable[[Any], None], on_exception: int) -> Any:
        def enter(api: Any, call: int) -> None:
            given = context(api.contents, call)
            try:
                function(given)
            except Unwind:
                pass
            except BaseException as error:  # Nothing may cross the boundary.
                given._stop(*self.classify(error, on_exception))

        return _abi.Function(enter)


def main(library: str, path: str, *arguments: str) -> None:
    host = Host(Path(path))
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
