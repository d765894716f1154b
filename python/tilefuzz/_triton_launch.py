"""What a launch of a compiled Triton kernel consists of, in each version that is supported."""

from collections.abc import Iterable, Iterator
from typing import Any

from ._errors import Unrunnable

OLDEST, NEWEST = (3, 5), (3, 9)


def check_version(triton: Any) -> None:
    if not OLDEST <= tuple(int(part) for part in triton.__version__.split(".")[:2]) <= NEWEST:
        supported = " to ".join(f"{major}.{minor}" for major, minor in (OLDEST, NEWEST))
        raise Unrunnable(f"Python has Triton {triton.__version__}, and tilefuzz works with Triton {supported}")


def flatten(types: Iterable[Any], values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """The arguments that the kernel is passed, with their types. Tuples are spread, and constants left out."""
    for name, value in zip(types, values, strict=True):
        if isinstance(name, tuple) and name[:1] != ("constexpr",):
            yield from flatten(name, value)
        elif name != "constexpr" and not isinstance(name, tuple):
            yield name, value


def in_workgroups(grid: Iterable[int], metadata: Any) -> tuple[list[int], list[int]]:
    """The grid, and the cluster if it has one. Before 3.6, Triton spread a program's CTAs over three axes."""
    ctas = metadata.num_ctas
    cluster = list(getattr(metadata, "cluster_dims", (ctas, 1, 1))) if ctas > 1 else []
    return [extent * count for extent, count in zip(grid, cluster or [1, 1, 1], strict=True)], cluster
