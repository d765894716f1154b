"""tilefuzz fuzz function_gemm.py: a plain function. With --device emu:cpu it needs no GPU."""

from typing import Any

from tilefuzz import Declare


def declare(t: Declare) -> None:
    t.archs("sm_80+", "gfx942", "cpu")
    t.choice("a_type", ["f32"])
    t.choice("b_layout", ["row", "col"])
    t.choice("tile_k", [16, 32, 48])
    t.refusal(NotImplementedError)


def matmul(a: Any, b: Any, tile_k: int) -> Any:
    """`a` and `b` are torch tensors over tilefuzz's guarded buffers. With no PyTorch, NumPy can view them."""
    if not hasattr(a, "matmul"):
        import numpy

        a, b = numpy.from_dlpack(a), numpy.from_dlpack(b)
    if a.shape[1] > 4096:
        raise NotImplementedError("K is too long")
    return sum(a[:, k : k + tile_k] @ b[k : k + tile_k] for k in range(0, a.shape[1], tile_k))
