// A warp's registers, and the operands that name them.
#pragma once

#include <array>
#include <vector>

#include "emulator/ptx/paths.h"
#include "emulator/ptx/syntax.h"

namespace tilefuzz::emu::ptx {

template <class T>
struct alignas(32) Lanes : std::array<T, kLanes> {};

// A register or a constant. One of up to 32 bits is a narrow row, one of 64 a wide row, and one of 128 two wide rows.
struct Value {
  // Four of these fit in a std::function, with no allocation.
  u32 row : 23 = 0;  // Row 0 takes what is written to "_".
  u32 bits : 8 = 32;
  bool is_constant : 1 = false;

  [[nodiscard]] bool is_wide() const { return bits > 32; }
  [[nodiscard]] Value upper_half() const { return {.row = row + 1U, .bits = 64}; }
};

// A predicate is a bit for each lane. Number 0 is always false, and number 1 takes what is written to "_".
struct Predicate {
  u32 index = 0;
  u32 flip = kAllLanes;
};

struct Address {
  Space space = Space::generic;
  Value base;
  u64 offset = 0;
};

// The type that a lane's T is kept in.
template <class T>
using Cell = std::conditional_t<sizeof(T) == 8, u64, u32>;

struct Rows {
  std::vector<Lanes<u32>> narrow;
  std::vector<Lanes<u64>> wide;

  template <class C>
  [[nodiscard]] const Lanes<C>& at(u32 row) const {
    if constexpr (sizeof(C) == 8) {
      return wide[row];
    } else {
      return narrow[row];
    }
  }
};

class Registers {
 public:
  Rows own;
  const Rows* constants = nullptr;
  std::vector<u32> predicates;

  [[nodiscard]] u32 test(Predicate p) const { return predicates[p.index] ^ p.flip; }
  void set(Predicate p, u32 truths, u32 lanes) {
    predicates[p.index] = (predicates[p.index] & ~lanes) | (truths & lanes);
  }

  // C must be as wide as the value's row.
  template <class C>
  [[nodiscard]] const Lanes<C>& row(Value v) const {
    return (v.is_constant ? *constants : own).at<C>(v.row);
  }
  template <class C>
  Lanes<C>& writable(Value v) {
    return const_cast<Lanes<C>&>(own.at<C>(v.row));
  }
  template <class C>
  void write(Value v, const Lanes<C>& cells, u32 lanes) {
    Lanes<C>& to = writable<C>(v);
    if (lanes == kAllLanes) {
      to = cells;
    } else {
      for (u32 i = 0; i < kLanes; ++i) to[i] ^= (to[i] ^ cells[i]) & (0 - (C{lanes} >> i & 1));
    }
  }

  // These take a value of any width.
  [[nodiscard]] u64 get(Value v, int lane) const { return v.is_wide() ? row<u64>(v)[lane] : row<u32>(v)[lane]; }
  [[nodiscard]] u32 get32(Value v, int lane) const { return static_cast<u32>(get(v, lane)); }
  [[nodiscard]] u64 get(const Address& a, int lane) const { return get(a.base, lane) + a.offset; }
  void set(Value v, int lane, u64 bits) {
    if (v.is_wide()) {
      own.wide[v.row][lane] = bits;
    } else {
      own.narrow[v.row][lane] = static_cast<u32>(bits);
    }
  }
  [[nodiscard]] Lanes<u64> get(Value v) const {
    if (v.is_wide()) return row<u64>(v);
    Lanes<u64> widened;
    std::ranges::copy(row<u32>(v), widened.begin());
    return widened;
  }
  void set(Value v, const Lanes<u64>& cells, u32 lanes) {
    if (v.is_wide()) {
      write(v, cells, lanes);
      return;
    }
    Lanes<u32> narrowed;
    for (int i = 0; i < kLanes; ++i) narrowed[i] = static_cast<u32>(cells[i]);
    write(v, narrowed, lanes);
  }
};

}  // namespace tilefuzz::emu::ptx
