// Where a matrix lies in a warp's registers (PTX ISA, "Matrix Fragments for mma.m16n8k16" and its neighbours).
// One rule covers mma, wmma and wgmma. A matrix is cut into blocks of 8 lines, numbered down and then across.
// Lane l holds a quarter of line l / 4 of each block: 4 of an operand's 16 bytes, or 2 of 8 sums.
#pragma once

#include <span>

#include "emulator/ptx/warp.h"

namespace tilefuzz::emu::ptx {

struct FragmentPlace {
  int line;
  int quarter;  // Along the line.
};

constexpr FragmentPlace place_of(int block, int lane, int lines) {
  return {.line = block % (lines / 8) * 8 + lane / 4, .quarter = block / (lines / 8) * 4 + lane % 4};
}

// `words` is [line][k]. Registers beyond those that it takes are copies.
inline void gather_operand(const Warp& w, std::span<const Value> registers, int lines, std::span<u32> words) {
  const size_t per_line = words.size() / lines;
  for (int block = 0; block < std::ssize(words) / kLanes; ++block) {
    const Lanes<u32>& row = w.row<u32>(registers[block]);
    const FragmentPlace first = place_of(block, 0, lines);
    for (size_t line = 0; line < 8; ++line)
      std::copy_n(&row[4 * line], 4, &words[(first.line + line) * per_line + first.quarter]);
  }
}

// `sums` is [row][column]. Two f16 sums share a register, and an f32 or an s32 has its own.
inline void gather_sums(const Warp& w, std::span<const Value> registers, int rows, std::span<u32> sums) {
  const size_t columns = sums.size() / rows;
  const size_t blocks = sums.size() / 2 / kLanes;
  const bool are_halves = registers.size() == blocks;
  for (size_t block = 0; block < blocks; ++block) {
    const Lanes<u32>& first = w.row<u32>(registers[are_halves ? block : 2 * block]);
    const Lanes<u32>& second = w.row<u32>(registers[are_halves ? block : 2 * block + 1]);
    const FragmentPlace corner = place_of(static_cast<int>(block), 0, rows);
    for (size_t lane = 0; lane < kLanes; ++lane) {
      u32* pair = &sums[(corner.line + lane / 4) * columns + 2 * (corner.quarter + lane % 4)];
      pair[0] = first[lane];
      pair[1] = second[lane] >> (are_halves ? 16 : 0);
    }
  }
}

inline void scatter_sums(Warp& w, std::span<const Value> registers, int rows, std::span<const u32> sums) {
  const size_t columns = sums.size() / rows;
  const size_t blocks = sums.size() / 2 / kLanes;
  const bool are_halves = registers.size() == blocks;
  for (size_t block = 0; block < blocks; ++block) {
    Lanes<u32>& first = w.writable<u32>(registers[are_halves ? block : 2 * block]);
    Lanes<u32>& second = w.writable<u32>(registers[are_halves ? block : 2 * block + 1]);
    const FragmentPlace corner = place_of(static_cast<int>(block), 0, rows);
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const u32* pair = &sums[(corner.line + lane / 4) * columns + 2 * (corner.quarter + lane % 4)];
      first[lane] = pair[0];
      second[lane] = are_halves ? (pair[0] & 0xffff) | pair[1] << 16 : pair[1];
    }
  }
}

inline const std::byte* bytes_of(std::span<const u32> words) { return std::as_bytes(words).data(); }

inline Arithmetic::Sum sum_of(Scalar type) {
  return !type.is_real() ? Arithmetic::Sum::s32 : type.bits == 16 ? Arithmetic::Sum::f16 : Arithmetic::Sum::f32;
}

}  // namespace tilefuzz::emu::ptx
