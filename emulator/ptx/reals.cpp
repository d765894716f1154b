#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

double round_size(const Format& format, double size, Round round, bool is_negative) {
  if (round == Round::nearest) return round_to(format, size);
  const double below = round_to(format, size, Rounding::down);
  const double above = round_to(format, size, Rounding::up);
  if (round == Round::away) return size - below < above - size ? below : above;
  return round == (is_negative ? Round::down : Round::up) ? above : std::min(below, format.max);
}

}  // namespace

double real_of(Scalar type, u64 bits, int index) {
  if (type.bits == 64) return from_bits<double>(bits);
  bits >>= index * type.bits;
  if (type.bits == 32) return from_bits<float>(bits);
  if (type.format == Type::f16) return from_bits<f16>(bits);
  if (type.format == Type::bf16) return from_bf16(bits & 0xffff);
  return decode(format_of(type.format), bits & ((1U << format_of(type.format).bits) - 1));
}

u64 bits_of(Scalar type, double x, Round round, bool saturates) {
  if (type.bits == 64) return to_bits(x);
  const Format& format = format_of(type.format);
  const u32 unused = type.format == Type::tf32 ? 0x1fff : 0;
  const u32 all_but_sign = kCanonicalNan >> (32 - format.bits) & ~unused;
  if (type.format == Type::e8m0) {
    if (std::isnan(x)) return 0xff;
    const int exponent = exponent_of(x) + (round == Round::up && x != 0 && lowest_bit(x) != std::abs(x) ? 1 : 0);
    return std::clamp(exponent + 127, 0, saturates ? 0xfe : 0xff);
  }
  if (std::isnan(x)) return all_but_sign;
  double size = std::isinf(x) ? std::abs(x) : round_size(format, std::abs(x), round, x < 0);
  if (saturates) size = std::min(size, format.max);
  const auto single = static_cast<float>(std::copysign(size, x));
  if (type.bits == 32) return to_bits(single);
  if (type.format == Type::f16) return to_bits(static_cast<f16>(single));
  if (type.format == Type::bf16) return to_bits(single) >> 16;
  return encode(format, single);
}

double flush_subnormal(Scalar type, double x) {
  return type.bits < 64 && std::abs(x) < power_of_two(format_of(type.format).min_exponent) ? std::copysign(0.0, x) : x;
}

// The error is found as in Knuth's TwoSum.
double add_for_rounding(double x, double y, Round round) {
  const double sum = x + y;
  if (sum == 0 && round == Round::down) return -(-x - y);
  const double y_part = sum - x;
  const double error = (x - (sum - y_part)) + (y - y_part);
  if (!std::isfinite(sum) || error == 0 || (to_bits(sum) & 1) != 0) return sum;
  return std::nextafter(sum, std::copysign(INFINITY, error));
}

}  // namespace tilefuzz::emu::ptx
