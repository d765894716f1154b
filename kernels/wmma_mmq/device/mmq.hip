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

// How many blocks of 32 a struct holds.
template <class Block>
constexpr int kBlocksIn = sizeof(Block) > 64 ? 8 : 1;

// Of a K-quant's block: a scale for each half, and what is added to each value.
struct Scales {
  float halves[2];
  float offset;
};

template <int kLines, class Scale>
struct alignas(16) Tile {
  char quants[kLines * kPitch];
  Scale scales[REG_K][kLines];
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

DEVICE unsigned unpack(const BlockQ4K& blocks, int word) {
  return load_word(blocks.quants, word / 16 * 8 + word % 8) >> word / 8 % 2 * 4 & 0x0f0f0f0f;
}
DEVICE unsigned unpack(const BlockQ6K& blocks, int word) {
  const unsigned low = load_word(blocks.low, word / 32 * 16 + word % 16) >> word / 16 % 2 * 4 & 0x0f0f0f0f;
  const unsigned high = load_word(blocks.high, word / 32 * 8 + word % 8) >> word / 8 % 4 * 2 & 0x03030303;
  return ((low | high << 4 | 0x80808080) - 0x20202020) ^ 0x80808080;
}

template <class Block>
DEVICE float scales_of(const Block& block, int /*index*/) {
  return half_from_bits(block.scale);
}
DEVICE Scales scales_of(const BlockQ4K& blocks, int index) {
  const unsigned char* six = blocks.six_bits + index % 4;
  const int scale = index < 4 ? six[0] & 63 : (six[8] & 15) | six[0] >> 6 << 4;
  const int min = index < 4 ? six[4] & 63 : six[8] >> 4 | six[4] >> 6 << 4;
  const float both = half_from_bits(blocks.scale) * scale;
  return {{both, both}, -half_from_bits(blocks.min_scale) * min};
}
DEVICE Scales scales_of(const BlockQ6K& blocks, int index) {
  const float scale = half_from_bits(blocks.scale);
  return {{scale * blocks.scales[2 * index], scale * blocks.scales[2 * index + 1]}, 0};
}

using WeightTile = Tile<kTileM, decltype(scales_of(Weights{}, 0))>;
using ActivationTile = Tile<kTileN, float>;

// Lines and blocks past the end repeat the last one, and are never used.
template <int kLines, class Scale, class Block>
DEVICE void fill(Tile<kLines, Scale>& tile, const Block* matrix, int line, int lines, int block, int blocks) {
  constexpr unsigned kWords = kBlock / 4;
#pragma unroll 1
  for (unsigned i = thread_x(); i < kLines * REG_K * kWords; i += kThreads) {
    const int word = i % kWords;
    const int b = i / kWords % REG_K;
    const int l = i / kWords / REG_K;
    const long long from_line = line + l < lines ? line + l : lines - 1;
    const unsigned long long index = from_line * blocks + (block + b < blocks ? block + b : blocks - 1);
    const Block& from = matrix[index / kBlocksIn<Block>];
    const int within = index % kBlocksIn<Block>;
    *reinterpret_cast<Vector<unsigned, 1>*>(tile.quants + l * kPitch + b * kBlock + 4 * word) =
        unpack(from, within * kWords + word);
    if (word == 0) tile.scales[b][l] = scales_of(from, within);
  }
}

using Sums = float[REG_M][REG_N][Atom::kSums];

DEVICE void multiply_block(Sums& sums, const Tile<kTileM, float>& x, const ActivationTile& y, int block, int wave_row,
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

// Each half has its own scale. An offset multiplies the sum of the activations, which a row of ones gives.
DEVICE void multiply_block(Sums& sums, const Tile<kTileM, Scales>& x, const ActivationTile& y, int block, int wave_row,
                           int wave_col, int lane) {
  const Atom::A ones = Atom::A{} + 0x01010101;
#pragma unroll
  for (int i = 0; i < REG_M * REG_N * 2; ++i) {
    const int row = wave_row + i / 2 / REG_N * Atom::kM;
    const int col = wave_col + i / 2 % REG_N * Atom::kN;
    const int k = block * kBlock + i % 2 * Atom::kK;
    const Atom::B activations = Atom::load_b(y.quants + col * kPitch + k, kPitch, lane);
    const Atom::Sums dot = Atom::multiply(Atom::load_a(x.quants + row * kPitch + k, kPitch, lane), activations, {});
    const Atom::Sums total = Atom::multiply(ones, activations, {});
#pragma unroll
    for (int s = 0; s < Atom::kSums; ++s) {
      const Scales& scales = x.scales[block][row + Atom::row(lane, s)];
      const float sum = dot[s] * scales.halves[i % 2] + total[s] * scales.offset;
      sums[i / 2 / REG_N][i / 2 % REG_N][s] += sum * y.scales[block][col + Atom::col(lane, s)];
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
  SHARED WeightTile x;
  SHARED ActivationTile y;
  const unsigned tiles_n = (p.n + kTileN - 1) / kTileN;
  const int row = block_x() / tiles_n * kTileM;
  const int col = block_x() % tiles_n * kTileN;
  const int lane = thread_x() % Atom::kLanes;
  const int wave_row = thread_x() / Atom::kLanes / WAVES_N * REG_M * Atom::kM;
  const int wave_col = thread_x() / Atom::kLanes % WAVES_N * REG_N * Atom::kN;
  const Weights* weights =
      static_cast<const Weights*>(p.weights) + 1LL * block_y() * p.m * (p.blocks / kBlocksIn<Weights>);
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
