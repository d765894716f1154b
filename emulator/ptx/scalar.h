// The types that instructions name (PTX ISA, 5.2).
#pragma once

#include <optional>
#include <string_view>

#include "emulator/bits.h"
#include "reference/problem/format.h"

namespace tilefuzz::emu::ptx {

struct Scalar {
  enum class Kind : u8 { untyped, natural, integer, real };

  Kind kind = Kind::untyped;
  int bits = 32;            // That one element takes. A predicate has 1.
  Type format = Type::f32;  // Of a real under 64 bits.
  int count = 1;            // Elements, in a packed type.

  static std::optional<Scalar> named(std::string_view name);

  [[nodiscard]] int width() const { return bits * count; }
  [[nodiscard]] bool is_real() const { return kind == Kind::real; }
  [[nodiscard]] bool is_signed() const { return kind == Kind::integer; }

  // The low bits, extended as the type is signed.
  [[nodiscard]] u64 extend(u64 x) const {
    const int unused = 64 - std::min(width(), 64);
    return is_signed() ? static_cast<u64>(static_cast<i64>(x << unused) >> unused) : x << unused >> unused;
  }

  bool operator==(const Scalar&) const = default;
};

inline constexpr Scalar kPredicate{.bits = 1};
inline constexpr Scalar kB32{};
inline constexpr Scalar kB64{.bits = 64};
inline constexpr Scalar kF32{.kind = Scalar::Kind::real};
inline constexpr Scalar kF16{.kind = Scalar::Kind::real, .bits = 16, .format = Type::f16};

}  // namespace tilefuzz::emu::ptx
