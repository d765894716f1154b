// The K loop: tiles of A and B pass through a ring of STAGES buffers in shared memory.
#pragma once

#include "chunk.h"
#include "output.h"
#include "scales.h"
#include "tile.h"

namespace tiled {

// The Elements that `k` values take. Those narrower than a byte are handled as the bytes that hold them.
DEVICE constexpr int a_elements(int k) { return A_BITS < 8 ? k * A_BITS / 8 : k; }
DEVICE constexpr int b_elements(int k) { return B_BITS < 8 ? k * B_BITS / 8 : k; }
// Padded, to spread a column over the banks.
constexpr int kPadding = ROW_PADDING / sizeof(Element);
constexpr int kAPitch = kTileK * A_BITS / 8 / sizeof(Element) + kPadding;
constexpr int kBPitch = kTileK * B_BITS / 8 / sizeof(Element) + kPadding;
constexpr int kScaleSteps = kTileK / SCALE_K;

struct alignas(ROW_PADDING) Stage {
  Element a[kTileM * kAPitch];
  Element b[PRESHUFFLED_B ? kChunk : kTileN * kBPitch];
  float a_scale[kScaleSteps * kTileM];
  float b_scale[kScaleSteps * kTileN];
};

// Sums stay in the instruction's own type unless scales are applied inside the loop.
struct Accumulators {
  Atom::Sums raw[M_REPEAT][N_REPEAT];
  Total scaled[M_REPEAT][N_REPEAT][Atom::kSums];
};

// Copies kRows rows of a tile into shared memory, with zeros past either end.
template <int kRows, int kPitch>
DEVICE void stage_tile(Element* out, const Matrix& in, int matrix, int row, int row_end, int k, int k_end) {
  constexpr unsigned kChunksPerRow = (kPitch - kPadding) / kChunk;
  const Element* data = reinterpret_cast<const Element*>(in.data) + matrix * in.batch_stride;
#pragma unroll 1
  for (unsigned chunk = thread_x(); chunk < kRows * kChunksPerRow; chunk += kThreads) {
    const int r = chunk / kChunksPerRow;
    const int c = chunk % kChunksPerRow * kChunk;
    const int count = row + r < row_end ? smaller(k_end - (k + c), kChunk) : 0;
    const Element* from = data + (row + r) * in.row_stride + (k + c) * in.col_stride;
    copy_chunk(out + r * kPitch + c, from, in.col_stride, count);
  }
}

// Writes to out[step][row] the scale of each row of a tile, for kSteps steps of SCALE_K.
template <class Scale, int kRows, int kSteps>
DEVICE void stage_scales(float* out, const Scales& s, int matrix, int row, int row_end, int k, int k_end) {
#pragma unroll 1
  for (unsigned i = thread_x(); i < kSteps * kRows; i += kThreads) {
    out[i] = scale_or_one<Scale>(s, matrix, row + i % kRows, row_end, k + i / kRows * SCALE_K, k_end);
  }
}

DEVICE bool scales_in_loop(const Arguments& p) { return varies_along_k(p.a_scale) || varies_along_k(p.b_scale); }

DEVICE void fill_stage(Stage& stage, const Arguments& p, const Place& at, int k) {
  stage_tile<kTileM, kAPitch>(stage.a, p.a, at.batch, at.row, at.row_end, a_elements(k), a_elements(p.k));
  if (!PRESHUFFLED_B)
    stage_tile<kTileN, kBPitch>(stage.b, p.b, at.b_matrix, at.col, p.n, b_elements(k), b_elements(p.k));
  if (scales_in_loop(p)) {
    stage_scales<AScale, kTileM, kScaleSteps>(stage.a_scale, p.a_scale, at.batch, at.row, at.row_end, k, p.k);
    stage_scales<BScale, kTileN, kScaleSteps>(stage.b_scale, p.b_scale, at.b_matrix, at.col, p.n, k, p.k);
  }
}

DEVICE Atom::A load_a(const Stage& stage, const Place& at, int step, int i) {
  const Element* first = stage.a + (at.wave_row + i * Atom::kM) * kAPitch + a_elements(step * Atom::kK);
  return Atom::load_a(first, kAPitch, at.lane);
}

// A preshuffled B skips shared memory. It lies as [column of atoms][step along K][lane], padded to whole tiles.
DEVICE Atom::B load_b(const Stage& stage, const Arguments& p, const Place& at, int tile, int step, int j) {
  if (!PRESHUFFLED_B) {
    const Element* first = stage.b + (at.wave_col + j * kRepeatStep) * kBPitch + b_elements(step * Atom::kK);
    return Atom::load_b(first, kColumnStep * kBPitch, at.lane);
  }
  const Element* data = reinterpret_cast<const Element*>(p.b.data) + at.b_matrix * p.b.batch_stride;
  const Index steps = ceil_div(p.k, kTileK) * K_REPEAT;
  const Index atom = ((at.col + at.wave_col) / Atom::kN + j) * steps + tile * K_REPEAT + step;
  return reinterpret_cast<const Atom::B*>(data)[atom * Atom::kLanes + at.lane];
}

// Adds raw * a_scale[row] * b_scale[column] to the scaled sums, and starts the raw ones afresh.
DEVICE void apply_scales(Accumulators& sums, const Place& at, const float* a_scale, const float* b_scale) {
#pragma unroll
  for (int i = 0; i < M_REPEAT; ++i) {
#pragma unroll
    for (int j = 0; j < N_REPEAT; ++j) {
#pragma unroll
      for (int s = 0; s < Atom::kSums; ++s) {
        const int row = at.wave_row + i * Atom::kM + Atom::row(at.lane, s);
        const int col = at.wave_col + j * kRepeatStep + Atom::col(at.lane, s) * kColumnStep;
        sums.scaled[i][j][s] += static_cast<float>(sums.raw[i][j][s]) * a_scale[row] * b_scale[col];
      }
      sums.raw[i][j] = Atom::Sums{};
    }
  }
}

#if BLOCK_SCALED
#include "block_scaled.h"
#else
DEVICE void multiply_stage(Accumulators& sums, const Stage& stage, const Arguments& p, const Place& at, int tile) {
#pragma unroll 1
  for (int step = 0; step < K_REPEAT; ++step) {
    Atom::B b[N_REPEAT];
#pragma unroll
    for (int j = 0; j < N_REPEAT; ++j) b[j] = load_b(stage, p, at, tile, step, j);
#pragma unroll
    for (int i = 0; i < M_REPEAT; ++i) {
      const Atom::A a = load_a(stage, at, step, i);
#pragma unroll
      for (int j = 0; j < N_REPEAT; ++j) sums.raw[i][j] = Atom::multiply(a, b[j], sums.raw[i][j]);
    }
    if (kScalable && scales_in_loop(p)) {
      apply_scales(sums, at, stage.a_scale + step * kTileM, stage.b_scale + step * kTileN);
    }
  }
}
#endif

// Turn t fetches tile t and multiplies tile t - (STAGES - 1), so that copies run ahead of their use.
DEVICE void multiply(Accumulators& sums, Stage* ring, const Arguments& p, const Place& at) {
  const int tiles = ceil_div(p.k, kTileK);
  const int tiles_per_split = ceil_div(tiles, p.splits);
  const int first = at.split * tiles_per_split;
  const int count = smaller(tiles - first, tiles_per_split);
#pragma unroll 1
  for (int turn = 0; turn < count + STAGES - 1; ++turn) {
    if (turn < count) fill_stage(ring[turn % STAGES], p, at, (first + turn) * kTileK);
    commit_copies();
    const int ready = turn - (STAGES - 1);
    if (ready < 0) continue;
    wait_for_copies<STAGES - 1>();
    barrier();
    multiply_stage(sums, ring[ready % STAGES], p, at, first + ready);
    barrier();  // The next turn refills this buffer.
  }
}

}  // namespace tiled
