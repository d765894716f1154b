// From sums to outputs: the bias, the activation and its gate, the routing weight; and in a second kernel, the sum over
// a token's experts and a quantised output.
#pragma once

#include "moe_arguments.h"
#include "moe_atom.h"

namespace moe {

constexpr float kLog2E = 1.44269504F;

DEVICE float sigmoid(float x) { return 1 / (1 + exp_2(-kLog2E * x)); }

// Abramowitz and Stegun, 7.1.26.
DEVICE float normal_share_below(float x) {
  const float z = size_of(x) * 0.707106781F;
  const float t = 1 / (1 + 0.3275911F * z);
  const float series =
      t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
  const float tail = series * exp_2(-kLog2E * z * z) / 2;
  return x < 0 ? tail : 1 - tail;
}

DEVICE float activate(Activation activation, float x) {
  switch (activation) {
    case kRelu: return larger(x, 0);
    case kRelu2: return larger(x, 0) * x;
    case kGelu: return x * normal_share_below(x);
    case kGeluTanh: return x * sigmoid(1.595769122F * (x + 0.044715F * x * x * x));
    case kGeluQuick: return x * sigmoid(1.702F * x);
    case kSilu: return x * sigmoid(x);
    default: return x;
  }
}

DEVICE float clamp_above(const Arguments& p, float x) { return p.clamp > 0 ? smaller(x, p.clamp) : x; }
DEVICE float clamp(const Arguments& p, float x) { return -clamp_above(p, -clamp_above(p, x)); }

// Under a gate, a tile's columns take turns at gate and up, wherever those lie in B.
DEVICE int column_of_b(const Arguments& p, int col) { return p.gate == kHalves ? col / 2 + col % 2 * p.cols : col; }

// `sums` are those of the tile's columns from `col` on.
DEVICE float output_of(const Arguments& p, const float* sums, int matrix, int slot, int col) {
  const auto with_bias = [&](int i) {
    if (p.bias == nullptr) return sums[i];
    return sums[i] + at<float>(p.bias, matrix * p.bias_stride + column_of_b(p, col + i));
  };
  float value = 0;
  if (p.gate == kNoGate) {
    value = activate(p.activation, clamp(p, with_bias(0)));
  } else {
    const float gate = with_bias(0), up = with_bias(1);
    value = activate(p.activation, clamp_above(p, gate)) * (clamp(p, up) + p.up_shift);
  }
  return p.weights != nullptr ? value * at<float>(p.weights, slot) : value;
}

DEVICE void store(const Arguments& p, long long row, int col, float value) {
  static_cast<D_TYPE*>(p.d)[row * p.ldd + col] = static_cast<D_TYPE>(value);
}

DEVICE float total_of(const Arguments& p, long long row, int col) {
  if (p.summed_slots == 0) return at<float>(p.staged, row * p.cols + col);
  float total = 0;
  for (long long slot = row * p.summed_slots; slot < (row + 1) * p.summed_slots; ++slot) {
    if (at<int>(p.topk_ids, slot) >= 0) total += at<float>(p.staged, slot * p.cols + col);
  }
  return total;
}

}  // namespace moe

// A thread has one block of one row.
KERNEL(moe::kFinishThreads) void finish(const moe::Arguments p) {
  using namespace moe;
  const unsigned blocks = (p.cols + p.out_block - 1) / p.out_block;
  const unsigned index = block_x() * kFinishThreads + thread_x();
  const int row = index / blocks;
  const int first = index % blocks * p.out_block;
  const int end = smaller(first + p.out_block, p.cols);
  if (row >= p.rows) return;
  if (p.out_scale == nullptr) {
    store(p, row, first, total_of(p, row, first));
    return;
  }
  float largest = 1e-10F;
#pragma unroll 1
  for (int col = first; col < end; ++col) largest = larger(largest, size_of(total_of(p, row, col)));
  float scale = largest / 127;
  if (p.scales_up) scale = float_from_bits(bits_of(scale) + 0x7fffff & 0x7f800000);
  static_cast<float*>(p.out_scale)[index] = scale;
#pragma unroll 1
  for (int col = first; col < end; ++col) store(p, row, col, nearest(total_of(p, row, col) / scale));
}
