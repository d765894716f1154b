// From a scaled sum to an output: alpha, C, the bias and D's own scale. With split-K, a second kernel does that.
#pragma once

#include "origin.h"

namespace tiled {

using Output = D_TYPE;
using Total = TOTAL_TYPE;
constexpr bool kScalable = static_cast<Total>(0.5) != 0;  // An integer output stays integer throughout.

template <class T>
DEVICE T& element(const Matrix& x, int batch, int row, int col) {
  return reinterpret_cast<T*>(x.data)[batch * x.batch_stride + row * x.row_stride + col * x.col_stride];
}

DEVICE void write_output(const Arguments& p, int batch, int row, int col, Total sum) {
  Total value = static_cast<Total>(p.alpha) * sum;
  if (p.beta != 0) value += static_cast<Total>(p.beta) * static_cast<Total>(element<Output>(p.c, batch, row, col));
  if (p.bias.data != nullptr) value += static_cast<Total>(element<Output>(p.bias, batch, row, col));
  if (kScalable && p.d_scale != nullptr) value *= *reinterpret_cast<const float*>(p.d_scale);
  element<Output>(p.d, batch, row, col) = static_cast<Output>(value);
}

DEVICE Total& partial(const Arguments& p, int split, int batch, int row, int col) {
  return reinterpret_cast<Total*>(p.partials)[((Index{split} * p.batch + batch) * p.m + row) * p.n + col];
}

DEVICE void store_sum(const Arguments& p, const Origin& at, int row, int col, Total sum) {
  if (SPLIT_K) {
    partial(p, at.split, at.batch, row, col) = sum;
  } else {
    write_output(p, at.batch, row, col, sum);
  }
}

}  // namespace tiled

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
