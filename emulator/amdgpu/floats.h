// Floating-point operations that the scalar and the vector ALU share.
#pragma once

#include "emulator/amdgpu/valu.h"
#include "reference/problem/format.h"

namespace tilefuzz::emu {

// The product of two halves is exact in a double, and the sum's first rounding is too fine to move the second.
inline f16 fused_half(f16 a, f16 b, f16 c) { return static_cast<f16>(static_cast<double>(a) * b + c); }

inline u32 pack(f16 low, f16 high) { return to_bits(low) | u32{to_bits(high)} << 16; }

inline f16 half_toward_zero(float x) {
  if (!std::isfinite(x)) return static_cast<f16>(x);
  const double size = std::min(round_to(format_of(Type::f16), std::abs(x), Rounding::down), format_of(Type::f16).max);
  return static_cast<f16>(std::copysign(size, x));
}

}  // namespace tilefuzz::emu
