// Reading scales, in each format that they may be held in.
#pragma once

#include "arguments.h"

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

DEVICE bool varies_along_k(const Scales& s) { return s.data != nullptr && s.k_shift != kWhole; }
DEVICE bool is_per_row(const Scales& s) { return s.data != nullptr && s.k_shift == kWhole && s.row_shift == 0; }

template <class Scale>
DEVICE float scale_at(const Scales& s, int matrix, int row, int k) {
  const Scale* data = reinterpret_cast<const Scale*>(s.data) + matrix * s.batch_stride;
  return static_cast<float>(data[static_cast<unsigned>((row >> s.row_shift) * s.row_stride + (k >> s.k_shift))]);
}

// Writes to out[step][row] the scale of each row of a tile, for kSteps steps of SCALE_K.
// Rows and steps past the end repeat the last one's, and meet only zeros.
template <class Scale, int kRows, int kSteps>
DEVICE void stage_scales(float* out, const Scales& s, int matrix, int row, int row_end, int k, int k_end) {
#pragma unroll 1
  for (unsigned i = thread_x(); i < kSteps * kRows; i += kThreads) {
    const int r = smaller(row + i % kRows, row_end - 1);
    const int step_k = smaller(k + i / kRows * SCALE_K, k_end - 1);
    out[i] = s.data == nullptr ? 1.0f : scale_at<Scale>(s, matrix, r, step_k);
  }
}

}  // namespace tiled
