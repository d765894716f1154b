"""`@tilefuzz.fuzz`, which makes a pytest test of a function that multiplies."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from ._calls import Declare, Values, Word, as_text

EVERY_GPU = ("sm_80+", "mfma", "wmma")


def fuzz(
    *,
    archs: str | Iterable[str] = EVERY_GPU,
    rules: str | Iterable[str] = (),
    numerics: Mapping[str, Word] | None = None,
    declare: Callable[[Declare], None] | None = None,
    **keys: Values,
) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """The function is a `matmul`. Each other keyword is a key, with a value, a list of them or a `range`.

    `declare` may add anything else that a target can say.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., None]:
        if "." in function.__qualname__:
            raise TypeError(f"tilefuzz.fuzz needs a function at the top of its module, not {function.__qualname__}")

        def declare_all(t: Declare) -> None:
            t.name(function.__name__)
            t.archs(*[archs] if isinstance(archs, str) else archs)
            for key, values in keys.items():
                t.choice(key, as_text(values))
            for rule in [rules] if isinstance(rules, str) else rules:
                t.rule(rule, "the test's own rule")
            t.numerics(**numerics or {})
            if declare is not None:
                declare(t)

        def test(request: Any) -> None:
            __tracebackhide__ = True
            from . import _pytest_plugin

            _pytest_plugin.run_test(test, request)

        # Not by functools.wraps: pytest would take the function's parameters for fixtures.
        test.__name__ = test.__qualname__ = function.__name__
        test.__module__, test.__doc__ = function.__module__, function.__doc__
        target = SimpleNamespace(declare=declare_all, matmul=function, file=inspect.getfile(inspect.unwrap(function)))
        vars(test).update(pytestmark=getattr(function, "pytestmark", []), tilefuzz_target=target, place_as=function)
        return test

    return decorate
