// A tiled GEMM over any matrix instruction: D = d_scale * (alpha * (A . a_scale)(B . b_scale) + beta * C + bias).
// The including file supplies Atom, the number types, and the platform's barrier, copies and indices.
#pragma once

#include "tile.h"

namespace tiled {

struct e8m0;
struct e4m3;
using AScale = A_SCALE_TYPE;
using BScale = B_SCALE_TYPE;
using Output = D_TYPE;
using Total = TOTAL_TYPE;
constexpr bool kScalable = static_cast<Total>(0.5) != 0;  // An integer output stays integer throughout.

}  // namespace tiled

#include "epilogue.h"

KERNEL(tiled::kThreads) void gemm(const tiled::Arguments p) {
  SHARED tiled::Stage ring[STAGES];
  const tiled::Place at = tiled::find_place(p);
  tiled::Accumulators sums = {};
  tiled::multiply(sums, ring, p, at);
  tiled::scale_sums(sums, ring[0], p, at);
  tiled::store_sums(sums, p, at);
}

#if SPLIT_K
KERNEL(tiled::kReduceThreads) void reduce_splits(const tiled::Arguments p) {
  const unsigned i = block_x() * tiled::kReduceThreads + thread_x();
  const int row = i / p.n;
  const int col = i % p.n;
  if (row >= p.m) return;
  tiled::Total sum = 0;
#pragma unroll 1
  for (int split = 0; split < p.splits; ++split) sum += tiled::partial(p, split, block_y(), row, col);
  tiled::write_output(p, block_y(), row, col, sum);
}
#endif
