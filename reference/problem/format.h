// Number formats: IEEE 754, bfloat16, TF32, OCP's 8-bit and microscaling formats, AMD's FNUZ forms, integers, and
// the tables that quantised weights look their codes up in.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tilefuzz {

// clang-format off
enum class Type : uint8_t {
  f32, tf32, f16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz, e2m3, e3m2, e2m1, e8m0, i8, i4, i32,
  i2, i3, i5, i6, i7, u2, u3, u4, u5, u6, u7, u8, nf4, iq4_nl,
};
// clang-format on

// Whether it serves only as the codes of a quantised operand, or of its scales.
constexpr bool is_code_type(Type type) { return type >= Type::i2; }

enum class Specials : uint8_t {
  ieee,      // The top exponent holds the infinities and NaNs.
  nan_only,  // All ones is NaN; there is no infinity.
  fnuz,      // The code of -0 is NaN; there is no infinity.
  finite,    // Every code is a number.
  exponent,  // No sign, no zero and no mantissa; all ones is NaN.
  integer,   // Two's complement.
  natural,   // An unsigned integer.
  table,     // A code is a place in an ascending list.
};

struct Format {
  std::string_view name;
  int bits;  // In memory. Formats under 8 bits are packed densely, lowest bits first.
  int exponent_bits;
  int mantissa_bits;
  int min_exponent;  // Of the smallest normal number.
  Specials specials;
  double max;
  std::span<const float> table;

  [[nodiscard]] constexpr bool is_integer() const { return specials == Specials::integer || is_unsigned(); }
  [[nodiscard]] constexpr bool is_unsigned() const { return specials == Specials::natural; }
  [[nodiscard]] constexpr bool is_table() const { return specials == Specials::table; }
  [[nodiscard]] constexpr bool has_nan() const { return !is_integer() && !is_table() && specials != Specials::finite; }
  [[nodiscard]] constexpr int precision() const { return mantissa_bits + 1; }
  [[nodiscard]] constexpr double lowest() const {
    if (is_table()) return table.front();
    if (is_unsigned()) return 0;
    return is_integer() ? -max - 1 : -max;
  }
  [[nodiscard]] double min_normal() const { return is_integer() ? 1 : std::ldexp(1.0, min_exponent); }

  // Every integer from 1 to this is exact.
  [[nodiscard]] double max_count() const { return std::min(std::floor(max), std::ldexp(1.0, precision())); }
};

// QLoRA's NormalFloat (Dettmers et al., 2023, appendix E), and ggml's IQ4_NL.
inline constexpr std::array<float, 16> kNf4{-1.0F,
                                            -0.6961928009986877F,
                                            -0.5250730514526367F,
                                            -0.39491748809814453F,
                                            -0.28444138169288635F,
                                            -0.18477343022823334F,
                                            -0.09105003625154495F,
                                            0.0F,
                                            0.07958029955625534F,
                                            0.16093020141124725F,
                                            0.24611230194568634F,
                                            0.33791524171829224F,
                                            0.44070982933044434F,
                                            0.5626170039176941F,
                                            0.7229568362236023F,
                                            1.0F};
inline constexpr std::array<float, 16> kIq4Nl{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

inline constexpr std::array<Format, 29> kFormats{{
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
    {"i2", 2, 0, 0, 0, Specials::integer, 1},
    {"i3", 3, 0, 1, 1, Specials::integer, 3},
    {"i5", 5, 0, 3, 3, Specials::integer, 15},
    {"i6", 6, 0, 4, 4, Specials::integer, 31},
    {"i7", 7, 0, 5, 5, Specials::integer, 63},
    {"u2", 2, 0, 1, 1, Specials::natural, 3},
    {"u3", 3, 0, 2, 2, Specials::natural, 7},
    {"u4", 4, 0, 3, 3, Specials::natural, 15},
    {"u5", 5, 0, 4, 4, Specials::natural, 31},
    {"u6", 6, 0, 5, 5, Specials::natural, 63},
    {"u7", 7, 0, 6, 6, Specials::natural, 127},
    {"u8", 8, 0, 7, 7, Specials::natural, 255},
    {"nf4", 4, 0, 23, -126, Specials::table, 1, kNf4},
    {"iq4_nl", 4, 0, 6, -126, Specials::table, 113, kIq4Nl},
}};

constexpr const Format& format_of(Type type) { return kFormats[static_cast<size_t>(type)]; }

enum class Rounding : uint8_t { nearest_even, down, up };

inline double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52); }
inline int exponent_of(double x) { return static_cast<int>(std::bit_cast<uint64_t>(x) >> 52 & 0x7ff) - 1023; }

// The largest power of two that divides x, which is not zero.
inline double lowest_bit(double x) {
  return power_of_two(exponent_of(x) - 52 + std::countr_zero(std::bit_cast<uint64_t>(x) | uint64_t{1} << 52));
}

// From the highest set bit to the lowest. Zero has none.
inline int significant_bits(double x) { return x == 0 ? 0 : exponent_of(x) - exponent_of(lowest_bit(x)) + 1; }

// Rounds to the format's precision, subnormals included. The result may lie beyond format.max. Not for tables.
inline double round_to(const Format& format, double x, Rounding rounding = Rounding::nearest_even) {
  const int step = format.is_integer() ? 0 : std::max(exponent_of(x), format.min_exponent) - format.mantissa_bits;
  const double steps = x * power_of_two(-step);
  if (rounding == Rounding::nearest_even) return std::rint(steps) * power_of_two(step);
  return (rounding == Rounding::down ? std::floor(steps) : std::ceil(steps)) * power_of_two(step);
}

inline bool is_exact_in(const Format& format, double x) {
  if (format.is_table()) return std::ranges::find(format.table, x) != format.table.end();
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
