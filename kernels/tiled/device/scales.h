// Reading scales, in each format that they may be held in.
#pragma once

#include "origin.h"

namespace tiled {

struct e8m0 {
  unsigned char bits;
  DEVICE explicit operator float() const { return float_from_bits(bits == 0 ? 0x00400000u : unsigned{bits} << 23); }
};

struct e4m3 {
  unsigned char bits;
  // Placed in an f16's fields, the code is 2^8 too small, subnormals included.
  DEVICE explicit operator float() const {
    return 256.0f * half_from_bits(static_cast<unsigned short>((bits & 0x80) << 8 | (bits & 0x7f) << 7));
  }
};

using AScale = A_SCALE_TYPE;
using BScale = B_SCALE_TYPE;

DEVICE bool varies_along_k(const Scales& s) { return s.data != nullptr && s.k_shift != kWhole; }
DEVICE bool is_per_row(const Scales& s) { return s.data != nullptr && s.k_shift == kWhole && s.row_shift == 0; }

template <class Scale>
DEVICE float scale_at(const Scales& s, int matrix, int row, int k) {
  const Scale* data = reinterpret_cast<const Scale*>(s.data) + matrix * s.batch_stride;
  return static_cast<float>(data[static_cast<unsigned>((row >> s.row_shift) * s.row_stride + (k >> s.k_shift))]);
}

// That of a row or a k past the end is the last one's, and meets only zeros. An operand with no scales has ones.
template <class Scale>
DEVICE float scale_or_one(const Scales& s, int matrix, int row, int row_end, int k, int k_end) {
  return s.data == nullptr ? 1.0f : scale_at<Scale>(s, matrix, smaller(row, row_end - 1), smaller(k, k_end - 1));
}

// Applies scales that do not vary along K.
template <class Total>
DEVICE Total scale_once(const Arguments& p, const Origin& at, int row, int col, Total sum) {
  if (p.a_scale.data != nullptr) sum *= scale_at<AScale>(p.a_scale, at.batch, row, 0);
  if (p.b_scale.data != nullptr) sum *= scale_at<BScale>(p.b_scale, at.b_matrix, col, 0);
  return sum;
}

}  // namespace tiled
