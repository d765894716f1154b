// A tile holds slots of one expert or group. It gathers their rows of A, decodes B into A's type, and scatters its
// outputs.
#pragma once

#include "moe_epilogue.h"

namespace moe {

using Element = A_TYPE;
constexpr int kThreads = Atom::kLanes * WAVES;
constexpr int kPitch = TILE_K + 8;  // Padded, to spread a column over the banks.
constexpr int kAtomsN = TILE_N / Atom::kN;
constexpr int kAtoms = TILE_M / 16 * kAtomsN / WAVES;  // Of each wave.

struct Tile {
  int group;
  int first;  // In the sorted slots.
  int end;
};

DEVICE Tile find_tile(const Arguments& p, int index) {
  int group = 0;
  for (;; ++group) {
    const int tiles = (at<int>(p.starts, group + 1) - at<int>(p.starts, group) + TILE_M - 1) / TILE_M;
    if (index < tiles) break;
    index -= tiles;
  }
  return {group, at<int>(p.starts, group) + index * TILE_M, at<int>(p.starts, group + 1)};
}

DEVICE float code_at(const Arguments& p, long long index) {
#if B_BITS == 16
  return static_cast<float>(at<Element>(p.b, index));
#else
  const int code = at<unsigned char>(p.b, index * B_BITS / 8) >> index * B_BITS % 8 & (1 << B_BITS) - 1;
  return B_IS_SIGNED && code >> (B_BITS - 1) ? code - (1 << B_BITS) : code;
#endif
}

DEVICE float decode(const Arguments& p, int matrix, int col, int k) {
  const long long line = 1LL * matrix * p.n + col;
  const float code = code_at(p, line * p.k + k);
  if (p.b_scale == nullptr) return code;
  const int block = p.g_idx != nullptr ? at<int>(p.g_idx, k) : k / p.block_k;
  const float scale = static_cast<float>(at<Element>(p.b_scale, line * p.blocks + block));
  const long long zero = line * p.blocks + block;
  if (p.zero == kOffset) return code * scale + static_cast<float>(at<Element>(p.b_zero, zero));
  if (p.zero == kInteger) return (code - at<int>(p.b_zero, zero)) * scale;
  return (p.zero == kMidpoint ? code - (1 << (B_BITS - 1)) : code) * scale;
}

struct alignas(16) Shared {
  unsigned short a[TILE_M * kPitch];
  unsigned short b[TILE_N * kPitch];
  float sums[TILE_M][TILE_N];
};

DEVICE void fill(Element* a, Element* b, const Arguments& p, const Tile& tile, int matrix, int first_col, int first_k,
                 int end_k) {
#pragma unroll 1
  for (unsigned i = thread_x(); i < TILE_M * TILE_K; i += kThreads) {
    const int row = tile.first + i / TILE_K;
    const int k = first_k + i % TILE_K;
    Element value = static_cast<Element>(0.0F);
    if (row < tile.end && k < end_k) {
      const int slot = at<int>(p.slots, row);
      const long long line = p.k_starts != nullptr ? slot % p.m : slot / p.slots_per_line;
      value = at<Element>(p.a, line * p.k + k);
    }
    a[i / TILE_K * kPitch + i % TILE_K] = value;
  }
#pragma unroll 1
  for (unsigned i = thread_x(); i < TILE_N * TILE_K; i += kThreads) {
    const int col = first_col + i / TILE_K;
    const int k = first_k + i % TILE_K;
    const float value = col < p.n && k < end_k ? decode(p, matrix, column_of_b(p, col), k) : 0;
    b[i / TILE_K * kPitch + i % TILE_K] = static_cast<Element>(value);
  }
}

DEVICE void multiply(Shared& shared, const Arguments& p, const Tile& tile, int matrix, int first_col) {
  Element* a = reinterpret_cast<Element*>(shared.a);
  Element* b = reinterpret_cast<Element*>(shared.b);
  const int lane = thread_x() % Atom::kLanes;
  const int first_atom = thread_x() / Atom::kLanes * kAtoms;
  const int begin_k = p.k_starts != nullptr ? at<int>(p.k_starts, tile.group) : 0;
  const int end_k = p.k_starts != nullptr ? at<int>(p.k_starts, tile.group + 1) : p.k;
  Atom::Sums sums[kAtoms] = {};
#pragma unroll 1
  for (int first_k = begin_k; first_k < end_k; first_k += TILE_K) {
    fill(a, b, p, tile, matrix, first_col, first_k, end_k);
    barrier();
#pragma unroll
    for (int i = 0; i < kAtoms * TILE_K / 16; ++i) {
      const int atom = first_atom + i % kAtoms;
      const int k = i / kAtoms * 16;
      sums[i % kAtoms] = Atom::multiply(a + atom / kAtomsN * 16 * kPitch + k,
                                        b + atom % kAtomsN * Atom::kN * kPitch + k, kPitch, lane, sums[i % kAtoms]);
    }
    barrier();
  }
#pragma unroll
  for (int i = 0; i < 4 * kAtoms; ++i) {
    const int atom = first_atom + i / 4;
    shared.sums[atom / kAtomsN * 16 + Atom::row(lane, i % 4)][atom % kAtomsN * Atom::kN + Atom::col(lane, i % 4)] =
        sums[i / 4][i % 4];
  }
  barrier();
}

}  // namespace moe

KERNEL(moe::kThreads) void experts(const moe::Arguments p) {
  using namespace moe;
  SHARED Shared shared;
  const unsigned tiles_n = (p.n + TILE_N - 1) / TILE_N;
  const Tile tile = find_tile(p, block_x() / tiles_n);
  const int first_col = block_x() % tiles_n * TILE_N;
  const int matrix = p.k_starts != nullptr ? 0 : tile.group;
  const bool is_absent = tile.group == p.groups;
  if (!is_absent) multiply(shared, p, tile, matrix, first_col);

  const unsigned sums_each = p.gate == kNoGate ? 1 : 2;
#pragma unroll 1
  for (unsigned i = thread_x() * sums_each; i < TILE_M * TILE_N; i += kThreads * sums_each) {
    const int row = tile.first + i / TILE_N;
    const int col = first_col + i % TILE_N;
    if (row >= tile.end || col >= p.n) continue;
    const long long slot = at<int>(p.slots, row);
    const float value = is_absent ? 0 : output_of(p, &shared.sums[i / TILE_N][i % TILE_N], matrix, slot, col);
    if (p.staged != nullptr) {
      static_cast<float*>(p.staged)[slot * p.cols + col / sums_each] = value;
    } else {
      store(p, slot, col / sums_each, value);
    }
  }
}
