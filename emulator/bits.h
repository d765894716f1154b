// The types of a lane's values, and their bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>

namespace tilefuzz::emu {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;

template <class T>
constexpr bool kIsFloat = std::is_floating_point_v<T> || std::is_same_v<T, f16>;

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;

template <class T>
T from_bits(u64 bits) {
  return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
}
template <class T>
BitsOf<T> to_bits(T value) {
  return std::bit_cast<BitsOf<T>>(value);
}

// `width` bits from bit `offset`, extended as T is signed.
template <class T>
T extract_field(T x, u32 offset, u32 width) {
  constexpr u32 kBits = 8 * sizeof(T);
  if (width == 0) return 0;
  if (offset + width >= kBits) return x >> offset;
  return static_cast<T>(to_bits(x) << (kBits - offset - width)) >> (kBits - width);
}

template <class T, class Wide>
T saturate(Wide x) {
  return static_cast<T>(std::clamp<Wide>(x, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

template <class Body>
[[gnu::always_inline]] inline void for_each_lane(u64 mask, const Body& body) {
  for (; mask != 0; mask &= mask - 1) body(std::countr_zero(mask));
}

// The types of a lambda's result and parameters. An opcode's lambda gives its operands their types.
template <class Function>
struct Signature : Signature<decltype(&Function::operator())> {};
template <class Class, class R, class... Parameters>
struct Signature<R (Class::*)(Parameters...) const> {
  using Result = R;
  using Tuple = std::tuple<Parameters...>;
  static constexpr size_t kArity = sizeof...(Parameters);
};

}  // namespace tilefuzz::emu
