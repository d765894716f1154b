// Quantised weights times 8-bit activations. Blocks are unpacked to i8 in LDS; each takes two integer WMMAs, whose sum
// is then scaled in f32.
#include "blocks.h"
#include "wmma_atom.h"

namespace mmq {

using Weights = WEIGHT_BLOCK;
constexpr int kTileM = Atom::kM * REG_M * WAVES_M;
constexpr int kTileN = Atom::kN * REG_N * WAVES_N;
constexpr int kThreads = Atom::kLanes * WAVES_M * WAVES_N;
constexpr int kPitch = REG_K * kBlock + 16;  // Padded, to spread a column over the banks.

template <int kLines>
struct alignas(16) Tile {
  char quants[kLines * kPitch];
  float scales[REG_K][kLines];
};

// A block is only aligned to 2 bytes.
DEVICE unsigned load_word(const void* quants, int word) {
  const unsigned short* halves = static_cast<const unsigned short*>(quants) + 2 * word;
  return halves[0] | unsigned{halves[1]} << 16;
}

// Values 4 * word to 4 * word + 3, as i8.
DEVICE unsigned unpack(const BlockQ8& block, int word) { return load_word(block.quants, word); }
DEVICE unsigned unpack(const BlockQ4& block, int word) {
  const unsigned nibbles = load_word(block.quants, word % 4) >> word / 4 * 4 & 0x0f0f0f0f;
  return ((nibbles | 0x80808080) - 0x08080808) ^ 0x80808080;  // Subtracts 8 from each byte, with no borrow.
}

// Lines and blocks past the end repeat the last one, and are never used.
template <int kLines, class Block>
DEVICE void fill(Tile<kLines>& tile, const Block* matrix, int line, int lines, int block, int blocks) {
  constexpr unsigned kWords = kBlock / 4;
#pragma unroll 1
  for (unsigned i = thread_x(); i < kLines * REG_K * kWords; i += kThreads) {
    const int word = i % kWords;
    const int b = i / kWords % REG_K;
    const int l = i / kWords / REG_K;
    const long long from_line = line + l < lines ? line + l : lines - 1;
    const Block& from = matrix[from_line * blocks + (block + b < blocks ? block + b : blocks - 1)];
    *reinterpret_cast<Vector<unsigned, 1>*>(tile.quants + l * kPitch + b * kBlock + 4 * word) = unpack(from, word);
    if (word == 0) tile.scales[b][l] = half_from_bits(from.scale);
  }
}

using Sums = float[REG_M][REG_N][Atom::kSums];

DEVICE void multiply_block(Sums& sums, const Tile<kTileM>& x, const Tile<kTileN>& y, int block, int wave_row,
                           int wave_col, int lane) {
#pragma unroll
  for (int i = 0; i < REG_M; ++i) {
#pragma unroll
    for (int j = 0; j < REG_N; ++j) {
      const int row = wave_row + i * Atom::kM;
      const int col = wave_col + j * Atom::kN;
      Atom::Sums dot = {};
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int k = block * kBlock + half * Atom::kK;
        dot = Atom::multiply(Atom::load_a(x.quants + row * kPitch + k, kPitch, lane),
                             Atom::load_b(y.quants + col * kPitch + k, kPitch, lane), dot);
      }
#pragma unroll
      for (int s = 0; s < Atom::kSums; ++s) {
        const float x_scale = x.scales[block][row + Atom::row(lane, s)];
        sums[i][j][s] += static_cast<float>(dot[s]) * x_scale * y.scales[block][col + Atom::col(lane, s)];
      }
    }
  }
}

DEVICE void store(const Sums& sums, const Arguments& p, int first_row, int first_col, int lane) {
  float* d = static_cast<float*>(p.d) + block_y() * p.d_batch_stride;
#pragma unroll
  for (int i = 0; i < REG_M; ++i) {
#pragma unroll
    for (int j = 0; j < REG_N; ++j) {
#pragma unroll
      for (int s = 0; s < Atom::kSums; ++s) {
        const int row = first_row + i * Atom::kM + Atom::row(lane, s);
        const int col = first_col + j * Atom::kN + Atom::col(lane, s);
        if (row < p.m && col < p.n) d[row * p.d_row_stride + col * p.d_col_stride] = sums[i][j][s];
      }
    }
  }
}

KERNEL(kThreads) void multiply(const Arguments p) {
  SHARED Tile<kTileM> x;
  SHARED Tile<kTileN> y;
  const unsigned tiles_n = (p.n + kTileN - 1) / kTileN;
  const int row = block_x() / tiles_n * kTileM;
  const int col = block_x() % tiles_n * kTileN;
  const int lane = thread_x() % Atom::kLanes;
  const int wave_row = thread_x() / Atom::kLanes / WAVES_N * REG_M * Atom::kM;
  const int wave_col = thread_x() / Atom::kLanes % WAVES_N * REG_N * Atom::kN;
  const Weights* weights = static_cast<const Weights*>(p.weights) + 1LL * block_y() * p.m * p.blocks;
  const BlockQ8* activations = static_cast<const BlockQ8*>(p.activations) + 1LL * block_y() * p.n * p.blocks;

  Sums sums = {};
#pragma unroll 1
  for (int first = 0; first < p.blocks; first += REG_K) {
    fill(x, weights, row, p.m, first, p.blocks);
    fill(y, activations, col, p.n, first, p.blocks);
    barrier();
#pragma unroll 1
    for (int block = 0; block < REG_K && first + block < p.blocks; ++block) {
      multiply_block(sums, x, y, block, wave_row, wave_col, lane);
    }
    barrier();
  }
  store(sums, p, row + wave_row, col + wave_col, lane);
}

}  // namespace mmq
