"""A tiled GEMM in FlyDSL. Its layout algebra deals the operands to the lanes, and that is what is under test."""

from typing import Any

import flydsl.compiler as flyc
import flydsl.expr as fx

TYPES = {"f16": fx.Float16, "bf16": fx.BFloat16, "f32": fx.Float32}


def make_launcher(
    a_type: str, d_type: str, is_rdna: bool, atom: tuple[int, int, int], tile: tuple[int, int, int],
    waves: tuple[int, int], waves_along_n: bool, load_bits: int,
) -> Any:  # fmt: skip
    """D = A B^T, with all three row-major. Rows past the end of a buffer read as zero, and are not stored."""
    operand, result = TYPES[a_type], TYPES[d_type]
    tile_m, tile_n, tile_k = tile

    @flyc.kernel
    def gemm(a: fx.Pointer, b: fx.Pointer, d: fx.Pointer, m: fx.Int32, n: fx.Int32, k: fx.Int32) -> None:
        def tiles(pointer: Any, rows: Any, cols: Any, shape: tuple[int, int]) -> Any:
            view = fx.make_view(pointer, fx.make_layout((rows, cols), (cols, 1)))
            return fx.flat_divide(fx.rocdl.make_buffer_tensor(view, max_size=False), shape)

        row, col, _ = fx.block_idx
        a_tiles = tiles(a, m, k, (tile_m, tile_k))[None, None, row, None]
        b_tiles = tiles(b, n, k, (tile_n, tile_k))[None, None, col, None]
        d_tile = tiles(d, m, n, (tile_m, tile_n))[None, None, row, col]

        instruction = (fx.rocdl.WMMA if is_rdna else fx.rocdl.MFMA)(*atom, operand, fx.Float32)
        order = (waves[1], 1, 0) if waves_along_n else (1, waves[0], 0)
        mma = fx.make_tiled_mma(fx.make_mma_atom(instruction), fx.make_layout((*waves, 1), order))
        load = fx.make_copy_atom(fx.rocdl.BufferCopy(load_bits), operand)
        store = fx.make_copy_atom(fx.rocdl.BufferCopy(result.width), result)
        own_a = fx.make_tiled_copy_A(load, mma).get_slice(fx.thread_idx.x)
        own_b = fx.make_tiled_copy_B(load, mma).get_slice(fx.thread_idx.x)
        own_d = fx.make_tiled_copy_C(store, mma).get_slice(fx.thread_idx.x)

        own = mma.thr_slice(fx.thread_idx.x)
        x = own.make_fragment_A(a_tiles[None, None, 0])
        y = own.make_fragment_B(b_tiles[None, None, 0])
        sums = own.make_fragment_C(d_tile)
        sums.fill(0)
        x_from, y_from = own_a.partition_S(a_tiles), own_b.partition_S(b_tiles)
        x_to, y_to = own_a.retile(x), own_b.retile(y)
        for step in range(k // tile_k):
            fx.copy(load, x_from[None, None, None, step], x_to)
            fx.copy(load, y_from[None, None, None, step], y_to)
            fx.gemm(mma, sums, x, y, sums)

        rounded = fx.make_fragment_like(sums, result.ir_type)
        rounded.store(sums.load().to(result))
        fx.copy(store, own_d.retile(rounded), own_d.partition_S(d_tile))

    threads = waves[0] * waves[1] * (32 if is_rdna else 64)

    @flyc.jit
    def launch(a: fx.Pointer, b: fx.Pointer, d: fx.Pointer, m: fx.Int32, n: fx.Int32, k: fx.Int32) -> None:
        gemm(a, b, d, m, n, k).launch(grid=((m + tile_m - 1) // tile_m, n // tile_n, 1), block=(threads, 1, 1))

    return launch


def compile_to_ir(launch: Any, a_type: str, d_type: str) -> str:
    """The lowered module, whose gpu.binary holds the code object."""
    pointers = [flyc.from_c_void_p(TYPES[name], 0, assumed_align=16) for name in (a_type, a_type, d_type)]
    launch(*pointers, 1, 1, 1)
    return str(launch._last_compiled[1].ir)
