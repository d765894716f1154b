"""How a case can end, and how an exception is told to the user."""

import re
import sysconfig
import textwrap
import traceback
from pathlib import Path


class Refused(Exception):
    """Raise it to decline a case. Refusals are counted by reason, and are no findings."""


class Mistake(Exception):
    """The target is wrong, not its kernel."""


class Unrunnable(Exception):
    """The emulator or this machine lacks something."""


class Unchecked(Exception):
    """Nothing that is under test ran."""


class KernelFailure(RuntimeError):
    """The emulator found a fault in a kernel."""


class Unwind(BaseException):
    """The host knows why the target stops. No Exception, so that the target's own handlers let it pass."""


def describe(error: BaseException) -> str:
    """One line; the user's innermost frame; and then the last frames of the libraries that it called."""
    lines = [line for line in str(error).splitlines() if line.strip()] or [""]
    headline = lines[-1] if type(error).__name__ == "CompilationError" else lines[0]
    package = Path(__file__).parent
    frames = traceback.extract_tb(error.__traceback__)
    foreign = [frame for frame in frames if frame.line and not Path(frame.filename).is_relative_to(package)]
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    own = [place for place, frame in enumerate(foreign) if not frame.filename.startswith(libraries)]
    first = own[-1] if own else 0
    shown = foreign[first : first + 1] + foreign[first + 1 :][-3:]
    rest = textwrap.dedent("".join(traceback.format_list(shown))) + "".join(traceback.format_exception_only(error))
    return f"{type(error).__name__}: {headline}\n{rest}"


def with_compiler_error(description: str, printed: str) -> str:
    """MLIR prints its diagnostics, and then raises an exception that says only that a pass failed."""
    headline, _, rest = description.partition("\n")
    error = re.search(r"^.*(error: |Assertion `).*$", printed, re.MULTILINE)
    return f"{headline}\n{error[0][:400]}\n{rest}" if error and "PassManager" in headline else description


def failed_import(error: BaseException | None) -> str | None:
    """Of a module, a library, a tool or the shim's function. Libraries wrap the error, so its causes count too."""
    while error is not None:
        if symbol := re.search(r"/stand-ins/[^\s/]+: undefined symbol: (\w+)", str(error)):
            return f"the runtime shim for CUDA and HIP lacks {symbol[1]}"
        if tool := re.fullmatch(r"Cannot find (ptxas\S*|cuobjdump|nvdisasm)", str(error)):
            return f"Triton cannot find {tool[1]}"
        if isinstance(error, ModuleNotFoundError):
            return f"Python has no module {error.name or error}"
        if isinstance(error, ImportError) or "cannot open shared object file" in str(error):
            return f"an import fails: {describe(error).splitlines()[0]}"
        error = error.__cause__
    return None


def lacks_resources(error: BaseException) -> bool:
    return type(error).__name__ == "OutOfResources" and type(error).__module__.startswith("triton.")


def lacks_memory(error: BaseException) -> bool:
    """Python's, PyTorch's and CuPy's errors, and XLA's words."""
    return type(error).__name__.endswith("MemoryError") or str(error).startswith("RESOURCE_EXHAUSTED: Out of memory")
