// Bit operations that the scalar and the vector ALU share.
#pragma once

#include "emulator/amdgpu/wave.h"

namespace tilefuzz::emu {

inline bool has_bit(u32 bits, int index) { return (bits >> index & 1) != 0; }

inline u32 reverse_bits(u32 x) { return __builtin_bitreverse32(x); }

// Each is -1 where there is no such bit.
template <class T>
i32 first_one_from_bottom(T x) {
  return x == 0 ? -1 : std::countr_zero(x);
}
template <class T>
i32 first_one_from_top(T x) {
  return x == 0 ? -1 : std::countl_zero(x);
}
inline i32 first_change_from_top(i32 x) { return first_one_from_top(static_cast<u32>(x < 0 ? ~x : x)); }

}  // namespace tilefuzz::emu
