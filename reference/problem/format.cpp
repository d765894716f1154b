#include "reference/problem/format.h"

#include <cstring>
#include <limits>
#include <utility>

#include "base/vectorised.h"

namespace tilefuzz {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr uint32_t ones(int count) { return static_cast<uint32_t>((uint64_t{1} << count) - 1); }

// TF32 sits in the top 19 of its 32 bits.
constexpr int unused_bits(const Format& f) { return f.bits - 1 - f.exponent_bits - f.mantissa_bits; }

[[gnu::always_inline]] inline double decode_inline(const Format& f, uint32_t code) {
  if (f.is_table()) return f.table[code];
  if (f.is_unsigned()) return code;
  if (f.is_integer()) return static_cast<int32_t>(code << (32 - f.bits)) >> (32 - f.bits);
  if (f.specials == Specials::exponent) return code == 0xff ? kNan : power_of_two(static_cast<int>(code) - 127);

  const bool negative = (code >> (f.bits - 1) & 1) != 0;
  const uint32_t magnitude = (code & ones(f.bits - 1)) >> unused_bits(f);
  const uint32_t field = magnitude >> f.mantissa_bits;
  const uint32_t fraction = magnitude & ones(f.mantissa_bits);
  if (f.specials == Specials::fnuz && negative && magnitude == 0) return kNan;
  if (f.specials == Specials::nan_only && magnitude == ones(f.bits - 1)) return kNan;
  if (f.specials == Specials::ieee && field == ones(f.exponent_bits)) {
    if (fraction != 0) return kNan;
    return negative ? -kInfinity : kInfinity;
  }
  const uint32_t significand = field == 0 ? fraction : fraction | 1U << f.mantissa_bits;
  const int exponent = f.min_exponent + static_cast<int>(std::max(field, 1U)) - 1 - f.mantissa_bits;
  const double value = significand * power_of_two(exponent);
  return negative ? -value : value;
}

// The code for what lies beyond the finite numbers.
uint32_t encode_special(const Format& f, double x) {
  const uint32_t sign = std::signbit(x) ? 1U << (f.bits - 1) : 0;
  if (f.specials == Specials::fnuz) return 1U << (f.bits - 1);
  if (f.specials != Specials::ieee) return sign | ones(f.bits - 1);
  const uint32_t quiet = std::isnan(x) ? 1U << (f.mantissa_bits - 1) : 0;
  return sign | (ones(f.exponent_bits) << f.mantissa_bits | quiet) << unused_bits(f);
}

[[gnu::always_inline]] inline uint32_t encode_inline(const Format& f, double x) {
  if (f.is_table()) {
    const auto nearest = std::ranges::min_element(f.table, {}, [x](float entry) { return std::abs(entry - x); });
    return static_cast<uint32_t>(nearest - f.table.begin());
  }
  if (f.is_integer()) {
    const double value = std::isnan(x) ? 0 : std::clamp(std::rint(x), f.lowest(), f.max);
    return static_cast<uint32_t>(static_cast<int64_t>(value)) & ones(f.bits);
  }
  const double rounded = std::abs(round_to(f, x));
  if (f.specials == Specials::exponent) {
    return x > 0 && rounded <= f.max ? static_cast<uint32_t>(std::max(exponent_of(rounded) + 127, 0)) : 0xff;
  }
  if (!(rounded <= f.max)) return encode_special(f, x);

  // The significand's leading one carries into the exponent field, so subnormals need no case of their own.
  const int exponent = std::max(exponent_of(rounded), f.min_exponent);
  const auto significand = static_cast<uint32_t>(rounded * power_of_two(f.mantissa_bits - exponent));
  const uint32_t magnitude = (static_cast<uint32_t>(exponent - f.min_exponent) << f.mantissa_bits) + significand;
  const bool negative = std::signbit(x) && (f.specials != Specials::fnuz || magnitude != 0);
  return static_cast<uint32_t>(negative) << (f.bits - 1) | magnitude << unused_bits(f);
}

constexpr int64_t kChunk = 1024;

// Most values are zero, or normal numbers that the format holds exactly: their codes are their bits as floats, moved.
// False where one of them is not. Each loop has one width of element, and the second whole vectors alone.
template <size_t kIndex, class Real, class Code>
[[gnu::always_inline]] inline bool encode_plain(const Real* values, int64_t count, std::array<Code, kChunk>& codes) {
  constexpr const Format& f = kFormats[kIndex];
  constexpr int kShift = 23 - f.mantissa_bits;
  constexpr int32_t kLeast = (127 + f.min_exponent) << 23;
  constexpr int64_t kVector = 32;
  std::array<float, kChunk + kVector> floats;
  uint64_t lost = 0;
  for (int64_t i = 0; i < count; ++i) {
    floats[i] = static_cast<float>(values[i]);
    if constexpr (std::is_same_v<Real, double>)
      lost |= std::bit_cast<uint64_t>(double{floats[i]}) ^ std::bit_cast<uint64_t>(values[i]);
  }
  std::fill_n(floats.begin() + count, kVector, 0.0F);

  int32_t any = 0;
  int32_t most = 0;
  uint32_t below_least = UINT32_MAX;  // Zero wraps around.
  for (int64_t i = 0; i < (count + kVector - 1) / kVector * kVector; ++i) {
    const auto bits = std::bit_cast<uint32_t>(floats[i]);
    const auto size = static_cast<int32_t>(bits & INT32_MAX);
    const auto magnitude = static_cast<uint32_t>(std::max(size - (kLeast - (1 << 23)), 0)) >> kShift;
    const uint32_t sign = f.specials == Specials::fnuz && size == 0 ? 0 : bits >> 31;
    any |= size;
    most = std::max(most, size);
    below_least = std::min(below_least, static_cast<uint32_t>(size - 1));
    codes[i] = static_cast<Code>(sign << (f.bits - 1) | magnitude << unused_bits(f));
  }
  return lost == 0 && any % (1 << kShift) == 0 && most <= std::bit_cast<int32_t>(static_cast<float>(f.max)) &&
         below_least >= uint32_t{kLeast - 1};
}

// Calls `body` with the format as a compile-time constant, so that its loop is compiled once per format.
template <size_t kIndex = 0, class Body>
void specialise(const Format& format, const Body& body) {
  if (&format == &kFormats[kIndex]) {
    body(std::integral_constant<size_t, kIndex>{});
  } else if constexpr (kIndex + 1 < kFormats.size()) {
    specialise<kIndex + 1>(format, body);
  }
}

}  // namespace

double decode(const Format& format, uint32_t code) { return decode_inline(format, code); }
uint32_t encode(const Format& format, double x) { return encode_inline(format, x); }

uint32_t load_code(const std::byte* data, int64_t index, int bits) {
  uint32_t code = 0;
  if (bits % 8 == 0) {
    std::memcpy(&code, data + index * (bits / 8), bits / 8);
    return code;
  }
  const int shift = static_cast<int>(index * bits % 8);
  std::memcpy(&code, data + index * bits / 8, (shift + bits + 7) / 8);
  return code >> shift & ones(bits);
}

void store_code(std::byte* data, int64_t index, int bits, uint32_t code) {
  if (bits % 8 == 0) {
    std::memcpy(data + index * (bits / 8), &code, bits / 8);
    return;
  }
  const int shift = static_cast<int>(index * bits % 8);
  const int bytes = (shift + bits + 7) / 8;
  uint32_t word = 0;
  std::memcpy(&word, data + index * bits / 8, bytes);
  word = (word & ~(ones(bits) << shift)) | code << shift;
  std::memcpy(data + index * bits / 8, &word, bytes);
}

template <class Real>
void store_values(const Format& format, std::byte* data, int64_t first, int64_t stride, const Real* values,
                  int64_t count) {
  specialise(format, [=](auto index) {
    constexpr const Format& f = kFormats[index];
    if constexpr (f.bits % 8 == 0 && !f.is_integer() && f.specials != Specials::exponent) {
      using Code = std::conditional_t<f.bits == 8, uint8_t, std::conditional_t<f.bits == 16, uint16_t, uint32_t>>;
      std::array<Code, kChunk> codes;
      for (int64_t done = 0; done < count; done += codes.size()) {
        const int64_t size = std::min(count - done, std::ssize(codes));
        if (!vectorised([&] { return encode_plain<decltype(index)::value>(values + done, size, codes); })) {
          for (int64_t i = 0; i < size; ++i) codes[i] = static_cast<Code>(encode_inline(f, values[done + i]));
        }
        std::byte* to = data + (first + done * stride) * sizeof(Code);
        if (stride == 1) std::memcpy(to, codes.data(), size * sizeof(Code));
        for (int64_t i = 0; stride != 1 && i < size; ++i)
          std::memcpy(to + i * stride * sizeof(Code), &codes[i], sizeof(Code));
      }
    } else {
      for (int64_t i = 0; i < count; ++i) store_code(data, first + i * stride, f.bits, encode_inline(f, values[i]));
    }
  });
}
template void store_values(const Format&, std::byte*, int64_t, int64_t, const float*, int64_t);
template void store_values(const Format&, std::byte*, int64_t, int64_t, const double*, int64_t);

void load_values(const Format& format, const std::byte* data, int64_t first, int64_t stride, double* values,
                 int64_t count) {
  specialise(format, [=](auto index) {
    constexpr const Format& f = kFormats[index];
    for (int64_t i = 0; i < count; ++i) values[i] = decode_inline(f, load_code(data, first + i * stride, f.bits));
  });
}

}  // namespace tilefuzz
