"""The kernel of the `tilelang` target: a tiled GEMM, as TileLang's own examples write one."""

# TileLang's annotations are values.
# mypy: disable-error-code="valid-type, index"

from typing import Any, NamedTuple

import tilelang
import tilelang.language as T


class Config(NamedTuple):
    a_type: str
    sum_type: str
    d_type: str
    a_layout: str
    b_layout: str
    tile_m: int
    tile_n: int
    tile_k: int
    threads: int
    stages: int
    policy: str
    a_from: str
    stores: str
    panel: int
    specialises: int
    persistent: int
    fixed_n: int
    fixed_k: int


def in_order(layout: str, rows: Any, cols: Any) -> tuple[Any, Any]:
    return (rows, cols) if layout == "row" else (cols, rows)


def compile_gemm(c: Config) -> Any:
    m, n, k = T.dynamic("m"), c.fixed_n or T.dynamic("n"), c.fixed_k or T.dynamic("k")
    a_shape, a_tile_shape = in_order(c.a_layout, m, k), in_order(c.a_layout, c.tile_m, c.tile_k)
    b_shape, b_tile_shape = in_order(c.b_layout, k, n), in_order(c.b_layout, c.tile_k, c.tile_n)
    options = {"transpose_A": c.a_layout == "col", "transpose_B": c.b_layout == "col"}
    options["policy"] = getattr(T.GemmWarpPolicy, c.policy)
    a_buffer, b_buffer, d_buffer = T.Tensor(a_shape, c.a_type), T.Tensor(b_shape, c.a_type), T.Tensor((m, n), c.d_type)

    @T.macro
    def multiply_tile(a: Any, b: Any, d: Any, row: Any, col: Any) -> None:
        a_tile = T.alloc_shared(a_tile_shape, c.a_type)
        b_tile = T.alloc_shared(b_tile_shape, c.a_type)
        sums = T.alloc_fragment((c.tile_m, c.tile_n), c.sum_type)
        T.clear(sums)
        for step in T.Pipelined(T.ceildiv(k, c.tile_k), num_stages=c.stages):
            T.copy(a[in_order(c.a_layout, row * c.tile_m, step * c.tile_k)], a_tile)
            T.copy(b[in_order(c.b_layout, step * c.tile_k, col * c.tile_n)], b_tile)
            if c.a_from == "registers":
                a_fragment = T.alloc_fragment(a_tile_shape, c.a_type)
                T.copy(a_tile, a_fragment)
                T.gemm(a_fragment, b_tile, sums, **options)
            else:
                T.gemm(a_tile, b_tile, sums, **options)
        if c.stores == "shared":
            d_tile = T.alloc_shared((c.tile_m, c.tile_n), c.d_type)
            T.copy(sums, d_tile)
            T.copy(d_tile, d[row * c.tile_m, col * c.tile_n])
        else:
            T.copy(sums, d[row * c.tile_m, col * c.tile_n])

    def gemm(a: a_buffer, b: b_buffer, d: d_buffer) -> None:
        with T.Kernel(T.ceildiv(n, c.tile_n), T.ceildiv(m, c.tile_m), threads=c.threads) as (col, row):
            if c.panel:
                T.use_swizzle(panel_size=c.panel)
            multiply_tile(a, b, d, row, col)

    def persistent_gemm(a: a_buffer, b: b_buffer, d: d_buffer) -> None:
        with T.Kernel(c.persistent, threads=c.threads) as workgroup:
            for row, col in T.Persistent([T.ceildiv(m, c.tile_m), T.ceildiv(n, c.tile_n)], c.persistent, workgroup):
                multiply_tile(a, b, d, row, col)

    function = T.prim_func(persistent_gemm if c.persistent else gemm)
    return tilelang.compile(function, pass_configs={"tl.disable_warp_specialized": not c.specialises})
