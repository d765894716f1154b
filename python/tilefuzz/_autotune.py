"""Triton's autotuner runs only the config that it times as fastest. Here each of its configs is a value of a key."""

import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ._calls import Declare, Run
from ._errors import Refused, lacks_resources
from ._import_hooks import when_imported

# Nothing in these launches a user's kernel.
OPAQUE = {"torch", "triton", "numpy", "tilefuzz", "pytest", *sys.stdlib_module_names}
MOST_FUNCTIONS = 2000

# Gives the configs to try, in turn, of those that an autotuner has left after pruning.
Choose = Callable[[Any, Sequence[Any]], Sequence[Any]]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _named_by(function: FunctionType) -> Iterator[Any]:
    """Its globals and what it closes over, and what it may take from those that are modules or classes."""
    names = list(_names_in(function.__code__))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    found += [sys.modules[name] for name in names if name in sys.modules]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            found.append(cell.cell_contents)
    seen = set()
    for value in found:
        yield value
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in OPAQUE:
            found += [vars(value)[name] for name in names if name in vars(value)]
        elif isinstance(value, type):
            found += [getattr(member, "__func__", member) for member in vars(value).values()]


def reachable_autotuners(start: Callable[..., Any]) -> list[Any]:
    """By the names that its code uses, and that code's, nearest first."""
    triton = sys.modules.get("triton")
    autotuners: list[Any] = []
    queue: list[Any] = [start] if triton else []
    seen: dict[int, Any] = {}
    for value in queue:
        if id(value) in seen or len(seen) > MOST_FUNCTIONS or triton is None:
            continue
        if isinstance(value, triton.runtime.Autotuner):
            autotuners.append(value)
        elif isinstance(value, triton.runtime.Heuristics):
            queue.append(value.fn)
        elif isinstance(value, functools.partial):
            queue.append(value.func)
        elif isinstance(value, FunctionType) and str(value.__module__).partition(".")[0] not in OPAQUE:
            queue += _named_by(value)
        elif callable(value) and (wrapped := inspect.getattr_static(value, "__wrapped__", None)):
            queue.append(wrapped)
        else:
            continue
        seen[id(value)] = value
    return autotuners


def name_configs(configs: Sequence[Any]) -> list[str]:
    """By the settings in which they differ, such as BLOCK_M64_num_warps4, so that a name outlives a new order."""
    settings = [config.all_kwargs() for config in configs]
    keys = dict.fromkeys(key for each in settings for key in each)
    varying = [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]
    names = ["_".join(f"{key}{each.get(key)}" for key in varying) for each in settings]
    return [re.sub(r"\W", "_", name, flags=re.ASCII) or "only" for name in names]


def _replace_timing(choose: Choose, triton: Any) -> None:
    autotuner = triton.runtime.Autotuner
    run = getattr(autotuner.run, "__wrapped__", autotuner.run)

    @functools.wraps(run)
    def run_chosen(self: Any, *args: Any, **kwargs: Any) -> Any:
        configs = self.configs
        if len(configs) == 1:
            return run(self, *args, **kwargs)
        self.nargs = dict(zip(self.arg_names, args, strict=False))
        candidates = choose(self, self.prune_configs(kwargs))
        for config in candidates:
            # With one config it times nothing, and still runs that config's hook.
            self.configs = [config]
            try:
                return run(self, *args, **kwargs)
            except Exception as error:
                if config is candidates[-1] or not lacks_resources(error):
                    raise
            finally:
                self.configs = configs

    autotuner.run = run_chosen


def take_first_that_fits() -> None:
    """For launches outside a case, on the emulator, where timing means nothing."""
    when_imported("triton", functools.partial(_replace_timing, lambda _autotuner, configs: configs))


class ConfigKeys:
    """A key for each autotuned kernel of a target."""

    def __init__(self, t: Declare, autotuners: Iterable[Any]) -> None:
        self.keys: dict[Any, tuple[str, dict[str, Any]]] = {}
        self.case: Run | None = None
        for autotuner in autotuners:
            configs = dict(zip(name_configs(autotuner.configs), autotuner.configs, strict=True))
            if len(configs) == 1 or autotuner in self.keys:
                continue
            key = f"{autotuner.base_fn.__name__.strip('_')}_config"
            while key in t.keys:
                key += "_"
            t.choice(key, configs)
            self.keys[autotuner] = key, configs
        when_imported("triton", functools.partial(_replace_timing, self.choose))

    def choose(self, autotuner: Any, survivors: Sequence[Any]) -> Sequence[Any]:
        if self.case is None:
            return survivors
        if autotuner not in self.keys:
            # No key names it, so the case's shape picks one.
            first = self.case["m + n + k"] % len(survivors)
            return [*survivors[first:], *survivors[:first]]
        key, configs = self.keys[autotuner]
        wanted = configs[self.case[key]]
        same = [config for config in survivors if config is wanted or config.all_kwargs() == wanted.all_kwargs()]
        if not same:
            raise Refused(f"the autotuner prunes this value of {key}")
        return same[:1]
