// Floating-point operations that both vendors define alike.
#pragma once

#include <array>
#include <cmath>

#include "emulator/bits.h"
#include "reference/problem/format.h"

namespace tilefuzz::emu {

inline float from_bf16(u32 bits) { return from_bits<float>(bits << 16); }
inline u32 to_bf16(float x) {
  const u32 bits = to_bits(x);
  return std::isnan(x) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class T>
T to_integer(double x) {
  return std::isnan(x) ? 0 : saturate<T>(std::trunc(x));
}

template <class T>
T clamp_to_unit(T x) {
  return x > T{0} ? (x < T{1} ? x : T{1}) : T{0};
}

// Unlike fmin and fmax, these order the zeros.
inline float minimum(float a, float b) { return a == b ? from_bits<float>(to_bits(a) | to_bits(b)) : std::fmin(a, b); }
inline float maximum(float a, float b) { return a == b ? from_bits<float>(to_bits(a) & to_bits(b)) : std::fmax(a, b); }

// The value of each code of a format of 8 bits or fewer.
template <Type kType>
const std::array<float, 256>& values_of_codes() {
  static const std::array<float, 256> kValues = [] {
    std::array<float, 256> values{};
    for (uint32_t code = 0; code < 256; ++code) values[code] = static_cast<float>(decode(format_of(kType), code));
    return values;
  }();
  return kValues;
}

}  // namespace tilefuzz::emu
