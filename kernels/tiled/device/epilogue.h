// From sums to outputs: the scales that do not vary along K, and which sum goes where.
#pragma once

#include "mainloop.h"

namespace tiled {

// The permuted-N epilogue's path for per-token with per-channel scales. A lane holds N_REPEAT consecutive columns
// of each of its rows, and reads their scales straight from global memory.
DEVICE void scale_tokens_and_channels(Accumulators& sums, const Arguments& p, const Place& at) {
  int row_window = at.row + at.wave_row;
#pragma unroll
  for (int i = 0; i < M_REPEAT; ++i) {
#pragma unroll
    for (int s = 0; s < Atom::kSums; ++s) {
      const int m = row_window + Atom::row(at.lane, s);
      const int n = at.col + at.wave_col + Atom::col(at.lane, s) * N_REPEAT;
#pragma unroll
      for (int n2 = 0; n2 < N_REPEAT; ++n2) {
        const float token = scale_at<AScale>(p.a_scale, at.batch, smaller(m, p.m - 1), 0);
        const float channel = scale_at<BScale>(p.b_scale, at.b_matrix, smaller(n + n2, p.n - 1), 0);
        sums.scaled[i][n2][s] = static_cast<float>(sums.raw[i][n2][s]) * token * channel;
      }
    }
    row_window += Atom::kM;
  }
}

// Leaves the finished sums in sums.scaled. `spare` is a stage that the K loop has done with.
DEVICE void scale_sums(Accumulators& sums, Stage& spare, const Arguments& p, const Place& at) {
  if (!kScalable || BLOCK_SCALED) {
#pragma unroll
    for (int i = 0; i < M_REPEAT * N_REPEAT * Atom::kSums; ++i) {
      const int atom = i / Atom::kSums;
      const int s = i % Atom::kSums;
      sums.scaled[atom / N_REPEAT][atom % N_REPEAT][s] = sums.raw[atom / N_REPEAT][atom % N_REPEAT][s];
    }
  } else if (PERMUTED_N && is_per_row(p.a_scale) && is_per_row(p.b_scale)) {
    scale_tokens_and_channels(sums, p, at);
  } else if (!scales_in_loop(p)) {
    stage_scales<AScale, kTileM, 1>(spare.a_scale, p.a_scale, at.batch, at.row, at.row_end, 0, 1);
    stage_scales<BScale, kTileN, 1>(spare.b_scale, p.b_scale, at.b_matrix, at.col, p.n, 0, 1);
    barrier();
    apply_scales(sums, at, spare.a_scale, spare.b_scale);
  }
}

DEVICE void store_sums(const Accumulators& sums, const Arguments& p, const Place& at) {
#pragma unroll
  for (int i = 0; i < M_REPEAT; ++i) {
#pragma unroll
    for (int s = 0; s < Atom::kSums; ++s) {
      const int row = at.row + at.wave_row + i * Atom::kM + Atom::row(at.lane, s);
      if (row >= at.row_end) continue;
#pragma unroll
      for (int j = 0; j < N_REPEAT; ++j) {
        const int col = at.col + at.wave_col + j * kRepeatStep + Atom::col(at.lane, s) * kColumnStep;
        if (col >= p.n) continue;
        store_sum(p, at, row, col, sums.scaled[i][j][s]);
      }
    }
  }
}

}  // namespace tiled
