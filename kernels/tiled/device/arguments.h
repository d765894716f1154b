// The argument struct of the tiled GEMM, shared by host and device code. Strides count elements.
#pragma once

namespace tiled {

using Address = void*;  // A device pointer; null where the operand is absent.
using Index = long long;

struct Matrix {
  Address data;
  Index batch_stride;
  Index row_stride;
  Index col_stride;
};

// The scale of element (row, k) is data[(row >> row_shift) * row_stride + (k >> k_shift)].
// For B, "row" is the output column. A shift of kWhole gives one scale for the whole axis.
struct Scales {
  Address data;
  Index batch_stride;
  int row_stride;
  int row_shift;
  int k_shift;
  int unused;
};
constexpr int kWhole = 31;
constexpr int kReduceThreads = 256;

struct Arguments {
  Matrix a;  // M x K
  Matrix b;  // N x K: transposed, so that A and B are staged by the same code
  Matrix c;
  Matrix d;
  Matrix bias;  // M x N, with a zero stride along the axis that it is broadcast over
  Scales a_scale;
  Scales b_scale;
  Address d_scale;
  Address group_ends;   // int[groups]: one past each group's last row
  Address partials;     // [split][batch][M][N], for split-K
  Address tensor_maps;  // Of A and of B, for TMA
  int m;
  int n;
  int k;
  int batch;
  int groups;
  int splits;
  float alpha;
  float beta;
};

}  // namespace tiled
