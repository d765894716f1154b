// A tiled GEMM over any matrix instruction: D = d_scale * (alpha * (A . a_scale)(B . b_scale) + beta * C + bias).
// The including file supplies Atom, the number types, and the platform's barrier, copies and indices.
#pragma once

#include "epilogue.h"

KERNEL(tiled::kThreads) void gemm(const tiled::Arguments p) {
  SHARED tiled::Stage ring[STAGES];
  const tiled::Place at = tiled::find_place(p);
  tiled::Accumulators sums = {};
  tiled::multiply(sums, ring, p, at);
  tiled::scale_sums(sums, ring[0], p, at);
  tiled::store_sums(sums, p, at);
}
