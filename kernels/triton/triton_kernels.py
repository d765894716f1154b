"""The Triton kernels of the `triton` target. They take their types from their arguments."""

import triton
import triton.language as tl


@triton.jit
def store_tile(
    d: tl.tensor, values: tl.tensor, rows: tl.tensor, cols: tl.tensor, m: tl.tensor, n: tl.tensor,
    stride_m: tl.tensor, stride_n: tl.tensor,
) -> None:  # fmt: skip
    places = d + rows[:, None] * stride_m + cols[None, :] * stride_n
    tl.store(places, values.to(d.dtype.element_ty), mask=(rows[:, None] < m) & (cols[None, :] < n))


@triton.jit
def load_tile(
    x: tl.tensor, rows: tl.tensor, cols: tl.tensor, row_end: tl.tensor, col_end: tl.tensor, row_stride: tl.tensor,
    col_stride: tl.tensor,
) -> tl.tensor:  # fmt: skip
    places = x + rows[:, None] * row_stride + cols[None, :] * col_stride
    return tl.load(places, mask=(rows[:, None] < row_end) & (cols[None, :] < col_end), other=0.0)


@triton.jit
def load_scales(
    scales: tl.tensor, lines: tl.tensor, end: tl.tensor, k: tl.tensor, block_lines: tl.tensor, block_k: tl.tensor,
    stride: tl.tensor,
) -> tl.tensor:  # fmt: skip
    return tl.load(scales + lines // block_lines * stride + k // block_k, mask=lines < end, other=1.0)


@triton.jit
def dot(
    a: tl.tensor, b: tl.tensor, d: tl.tensor, a_scale: tl.tensor, b_scale: tl.tensor, m: tl.tensor, n: tl.tensor,
    k: tl.tensor, stride_am: tl.tensor, stride_ak: tl.tensor, stride_bk: tl.tensor, stride_bn: tl.tensor,
    stride_dm: tl.tensor, stride_dn: tl.tensor, stride_split: tl.tensor, stride_a_scale: tl.tensor,
    stride_b_scale: tl.tensor, A_LINES: tl.constexpr, B_LINES: tl.constexpr, SCALE_K: tl.constexpr,
    SPLIT_K: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
    DESCRIPTORS: tl.constexpr, WRAPS: tl.constexpr, DOTS: tl.constexpr, SUMS: tl.constexpr,
) -> None:  # fmt: skip
    """A_LINES rows and B_LINES columns share a scale. So do SCALE_K of the k, or all of them where it is 0.

    With WRAPS, lines past the edge are read from the start again, as Inductor's kernels do, and loads have no masks.
    """
    first_row = tl.program_id(0) // tl.cdiv(n, BLOCK_N) * BLOCK_M
    first_col = tl.program_id(0) % tl.cdiv(n, BLOCK_N) * BLOCK_N
    rows = first_row + tl.arange(0, BLOCK_M)
    cols = first_col + tl.arange(0, BLOCK_N)
    if DESCRIPTORS:
        a_tiles = tl.make_tensor_descriptor(a, [m, k], [stride_am, 1], [BLOCK_M, BLOCK_K])
        b_tiles = tl.make_tensor_descriptor(b, [n, k], [stride_bn, 1], [BLOCK_N, BLOCK_K])

    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32 if SCALE_K else SUMS)
    for step in range(tl.program_id(1) * DOTS * BLOCK_K, k, SPLIT_K * DOTS * BLOCK_K):
        for part in tl.static_range(DOTS):
            start = step + part * BLOCK_K
            ks = start + tl.arange(0, BLOCK_K)
            if DESCRIPTORS:
                x = a_tiles.load([first_row, start])
                y = b_tiles.load([first_col, start]).T
            elif WRAPS:
                x = tl.load(a + (rows % m)[:, None] * stride_am + ks[None, :] * stride_ak)
                y = tl.load(b + ks[:, None] * stride_bk + (cols % n)[None, :] * stride_bn)
            else:
                x = load_tile(a, rows, ks, m, k, stride_am, stride_ak)
                y = load_tile(b, ks, cols, k, n, stride_bk, stride_bn)
            if SCALE_K:
                row_scales = load_scales(a_scale, rows, m, start, A_LINES, SCALE_K, stride_a_scale)
                col_scales = load_scales(b_scale, cols, n, start, B_LINES, SCALE_K, stride_b_scale)
                sums += tl.dot(x, y, out_dtype=SUMS) * row_scales[:, None] * col_scales[None, :]
            else:
                sums = tl.dot(x, y, sums, out_dtype=SUMS)

    if a_scale is not None and not SCALE_K:
        sums = sums * load_scales(a_scale, rows, m, 0, 1, 1, stride_a_scale)[:, None]
    if b_scale is not None and not SCALE_K:
        sums = sums * load_scales(b_scale, cols, n, 0, 1, 1, stride_b_scale)[None, :]
    store_tile(d + tl.program_id(1) * stride_split, sums, rows, cols, m, n, stride_dm, stride_dn)


@triton.jit
def add_splits(
    partials: tl.tensor, d: tl.tensor, m: tl.tensor, n: tl.tensor, stride_dm: tl.tensor, stride_dn: tl.tensor,
    SPLIT_K: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    sums = tl.load(partials + places, mask=places < m * n)
    for split in tl.static_range(1, SPLIT_K):
        sums += tl.load(partials + split * m * n + places, mask=places < m * n)
    tl.store(d + places // n * stride_dm + places % n * stride_dn, sums.to(d.dtype.element_ty), mask=places < m * n)


@triton.jit
def dot_scaled(
    a: tl.tensor, b: tl.tensor, d: tl.tensor, a_scale: tl.tensor, b_scale: tl.tensor, m: tl.tensor, n: tl.tensor,
    k: tl.tensor, lda: tl.tensor, ldb: tl.tensor, stride_dm: tl.tensor, stride_dn: tl.tensor,
    A_TYPE: tl.constexpr, B_TYPE: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr, A_ALONG_K: tl.constexpr, B_ALONG_K: tl.constexpr,
) -> None:  # fmt: skip
    """Microscaling, with one e8m0 scale for each 32 of K. e2m1 comes two to a byte, along K or else along M or N."""
    A_PACK: tl.constexpr = 2 if A_TYPE == "e2m1" else 1
    B_PACK: tl.constexpr = 2 if B_TYPE == "e2m1" else 1
    first_row = tl.program_id(0) // tl.cdiv(n, BLOCK_N) * BLOCK_M
    first_col = tl.program_id(0) % tl.cdiv(n, BLOCK_N) * BLOCK_N
    rows = first_row + tl.arange(0, BLOCK_M)
    cols = first_col + tl.arange(0, BLOCK_N)
    sums = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        if A_ALONG_K:
            a_ks = start // A_PACK + tl.arange(0, BLOCK_K // A_PACK)
            x = load_tile(a, rows, a_ks, m, k // A_PACK, lda // A_PACK, 1)
        else:
            x = load_tile(a, first_row // 2 + tl.arange(0, BLOCK_M // 2), ks, tl.cdiv(m, 2), k, 1, lda // 2)
        if B_ALONG_K:
            b_ks = start // B_PACK + tl.arange(0, BLOCK_K // B_PACK)
            y = load_tile(b, b_ks, cols, k // B_PACK, n, 1, ldb // B_PACK)
        else:
            y = load_tile(b, ks, first_col // 2 + tl.arange(0, BLOCK_N // 2), k, tl.cdiv(n, 2), ldb // 2, 1)
        blocks = start // 32 + tl.arange(0, BLOCK_K // 32)
        x_scales = load_tile(a_scale, rows, blocks, m, k // 32, k // 32, 1)
        y_scales = load_tile(b_scale, cols, blocks, n, k // 32, k // 32, 1)
        sums = tl.dot_scaled(x, x_scales, A_TYPE, y, y_scales, B_TYPE, sums, lhs_k_pack=A_ALONG_K, rhs_k_pack=B_ALONG_K)
    store_tile(d, sums, rows, cols, m, n, stride_dm, stride_dn)
