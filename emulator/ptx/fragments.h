// Where a matrix lies in a warp's registers (PTX ISA, "Matrix Fragments for mma.m16n8k16" and its neighbours).
// One rule covers mma, wmma and wgmma. A matrix is cut into blocks of 8 lines, numbered down and then across.
// Lane l holds a quarter of line l / 4 of each block: 4 of an operand's 16 bytes, or 2 of 8 sums.
#pragma once

#include <span>
#include <utility>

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
  const bool are_halves = registers.size() * 2 * kLanes == sums.size();
  const Value* next = registers.data();
  for (size_t column = 0; column < columns; column += 8) {
    for (size_t top = 0; std::cmp_less(top, rows); top += 8, next += are_halves ? 1 : 2) {
      const Lanes<u32>& first = w.row<u32>(next[0]);
      const Lanes<u32>& second = w.row<u32>(next[are_halves ? 0 : 1]);
      for (size_t row = 0; row < 8; ++row) {
        const Dwords<4> even = load_dwords<4>(&first[4 * row]);
        const Dwords<4> odd = load_dwords<4>(&second[4 * row]) >> (are_halves ? 16 : 0);
        store_dwords<8>(&sums[(top + row) * columns + column],
                        __builtin_shufflevector(even, odd, 0, 4, 1, 5, 2, 6, 3, 7));
      }
    }
  }
}

inline void scatter_sums(Warp& w, std::span<const Value> registers, int rows, std::span<const u32> sums) {
  const size_t columns = sums.size() / rows;
  const bool are_halves = registers.size() * 2 * kLanes == sums.size();
  const Value* next = registers.data();
  for (size_t column = 0; column < columns; column += 8) {
    for (size_t top = 0; std::cmp_less(top, rows); top += 8, next += are_halves ? 1 : 2) {
      Lanes<u32>& first = w.writable<u32>(next[0]);
      Lanes<u32>& second = w.writable<u32>(next[are_halves ? 0 : 1]);
      for (size_t row = 0; row < 8; ++row) {
        const Dwords<8> eight = load_dwords<8>(&sums[(top + row) * columns + column]);
        store_dwords<4>(&first[4 * row], eight.even);
        store_dwords<4>(&second[4 * row], are_halves ? (eight.even & 0xffff) | eight.odd << 16 : eight.odd);
      }
    }
  }
}

inline const std::byte* bytes_of(std::span<const u32> words) { return std::as_bytes(words).data(); }

inline Arithmetic::Sum sum_of(Scalar type) {
  return !type.is_real() ? Arithmetic::Sum::s32 : type.bits == 16 ? Arithmetic::Sum::f16 : Arithmetic::Sum::f32;
}

}  // namespace tilefuzz::emu::ptx
