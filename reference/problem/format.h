// Number formats: IEEE 754, bfloat16, TF32, OCP's 8-bit and microscaling formats, AMD's FNUZ forms, and integers.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tilefuzz {

enum class Type : uint8_t { f32, tf32, f16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz, e2m3, e3m2, e2m1, e8m0, i8, i4, i32 };

enum class Specials : uint8_t {
  ieee,      // The top exponent holds the infinities and NaNs.
  nan_only,  // All ones is NaN; there is no infinity.
  fnuz,      // The code of -0 is NaN; there is no infinity.
  finite,    // Every code is a number.
  exponent,  // No sign, no zero and no mantissa; all ones is NaN.
  integer,   // Two's complement.
};

struct Format {
  std::string_view name;
  int bits;  // In memory. Formats under 8 bits are packed densely, lowest bits first.
  int exponent_bits;
  int mantissa_bits;
  int min_exponent;  // Of the smallest normal number.
  Specials specials;
  double max;

  [[nodiscard]] constexpr bool is_integer() const { return specials == Specials::integer; }
  [[nodiscard]] constexpr bool has_nan() const { return !is_integer() && specials != Specials::finite; }
  [[nodiscard]] constexpr int precision() const { return mantissa_bits + 1; }
  [[nodiscard]] constexpr double lowest() const { return is_integer() ? -max - 1 : -max; }
  [[nodiscard]] double min_normal() const { return is_integer() ? 1 : std::ldexp(1.0, min_exponent); }

  // Every integer from 1 to this is exact.
  [[nodiscard]] double max_count() const { return std::min(std::floor(max), std::ldexp(1.0, precision())); }
};

inline constexpr std::array<Format, 15> kFormats{{
    {"f32", 32, 8, 23, -126, Specials::ieee, 0x1.fffffep127},
    {"tf32", 32, 8, 10, -126, Specials::ieee, 0x1.ffcp127},
    {"f16", 16, 5, 10, -14, Specials::ieee, 65504},
    {"bf16", 16, 8, 7, -126, Specials::ieee, 0x1.fep127},
    {"e4m3", 8, 4, 3, -6, Specials::nan_only, 448},
    {"e5m2", 8, 5, 2, -14, Specials::ieee, 57344},
    {"e4m3fnuz", 8, 4, 3, -7, Specials::fnuz, 240},
    {"e5m2fnuz", 8, 5, 2, -15, Specials::fnuz, 57344},
    {"e2m3", 6, 2, 3, 0, Specials::finite, 7.5},
    {"e3m2", 6, 3, 2, -2, Specials::finite, 28},
    {"e2m1", 4, 2, 1, 0, Specials::finite, 6},
    {"e8m0", 8, 8, 0, -127, Specials::exponent, 0x1p127},
    // An integer is a float that never leaves its subnormal range: its step is 1.
    {"i8", 8, 0, 6, 6, Specials::integer, 127},
    {"i4", 4, 0, 2, 2, Specials::integer, 7},
    {"i32", 32, 0, 30, 30, Specials::integer, 2147483647},
}};

constexpr const Format& format_of(Type type) { return kFormats[static_cast<size_t>(type)]; }

enum class Rounding : uint8_t { nearest_even, down, up };

inline double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52); }
inline int exponent_of(double x) { return static_cast<int>(std::bit_cast<uint64_t>(x) >> 52 & 0x7ff) - 1023; }

// The largest power of two that divides x, which is not zero.
inline double lowest_bit(double x) {
  return power_of_two(exponent_of(x) - 52 + std::countr_zero(std::bit_cast<uint64_t>(x) | uint64_t{1} << 52));
}

// Rounds to the format's precision, subnormals included. The result may lie beyond format.max.
inline double round_to(const Format& format, double x, Rounding rounding = Rounding::nearest_even) {
  const int step = format.is_integer() ? 0 : std::max(exponent_of(x), format.min_exponent) - format.mantissa_bits;
  const double steps = x * power_of_two(-step);
  if (rounding == Rounding::nearest_even) return std::rint(steps) * power_of_two(step);
  return (rounding == Rounding::down ? std::floor(steps) : std::ceil(steps)) * power_of_two(step);
}

inline bool is_exact_in(const Format& format, double x) {
  if (format.specials == Specials::exponent && x <= 0) return false;
  return x >= format.lowest() && x <= format.max && round_to(format, x) == x;
}

double decode(const Format& format, uint32_t code);

// Rounds to nearest. Overflow gives infinity, else NaN, else the largest value, by what the format has.
uint32_t encode(const Format& format, double x);

uint32_t load_code(const std::byte* data, int64_t index, int bits);
void store_code(std::byte* data, int64_t index, int bits, uint32_t code);

// Element `index` of the arrays is element `index * stride` of the memory that starts at element `first`.
template <class Real>
void store_values(const Format& format, std::byte* data, int64_t first, int64_t stride, const Real* values,
                  int64_t count);
void load_values(const Format& format, const std::byte* data, int64_t first, int64_t stride, double* values,
                 int64_t count);

}  // namespace tilefuzz
