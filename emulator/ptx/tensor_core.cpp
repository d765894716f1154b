#include "emulator/ptx/tensor_core.h"

#include <cstring>
#include <functional>
#include <utility>

#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

constexpr int kWidth = 8;
using Floats = float __attribute__((ext_vector_type(kWidth)));
using Doubles = double __attribute__((ext_vector_type(kWidth)));
using Integers = i32 __attribute__((ext_vector_type(kWidth)));

constexpr i32 kExponentField = 0x7f800000;
constexpr i32 kNoExponent = -10000;  // That of a zero, which has no say in the grid.
constexpr float kHuge = 0x1p100F;

template <class Vector>
Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof(vector));
  return vector;
}

template <class Code, class Decode>
void decode_codes(const std::byte* bytes, std::vector<float>& values, const Decode& decode) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = decode(load<Code>(bytes + i * sizeof(Code)));
}

const std::array<float, 256>& table_of(Type type) {
  if (type == Type::e4m3) return values_of_codes<Type::e4m3>();
  if (type == Type::e5m2) return values_of_codes<Type::e5m2>();
  if (type == Type::e2m3) return values_of_codes<Type::e2m3>();
  return type == Type::e3m2 ? values_of_codes<Type::e3m2>() : values_of_codes<Type::e2m1>();
}

// A subnormal has its format's smallest exponent.
i32 exponent_in(float x, int min_exponent) { return x == 0 ? kNoExponent : std::max(exponent_of(x), min_exponent); }

float significand_in(float x, i32 exponent) {
  return x == 0 || !std::isfinite(x) ? 0 : static_cast<float>(x * power_of_two(-exponent));
}

// The lowest set bit of each, or kHuge for a zero.
Floats grains_of(Floats sizes) {
  const auto bits = std::bit_cast<Integers>(sizes);
  const Floats rest = (bits & 0x7fffff) == 0 ? Floats(0) : std::bit_cast<Floats>(bits & (bits - 1));
  return sizes == 0 ? Floats(kHuge) : sizes - rest;
}

Floats raised(Floats sizes, float min_normal) { return sizes != 0 && sizes < min_normal ? Floats(min_normal) : sizes; }

// So that no product of two lines overflows or underflows in f32.
bool is_moderate(float size, float grain, float scale) {
  return size < 0x1p30F && grain > 0x1p-30F && scale < 0x1p20F && scale > 0x1p-20F;
}

}  // namespace

void Factor::read(Scalar type, int lines, int k, const std::byte* bytes, bool negates) {
  lines_ = lines;
  k_ = k;
  blocks_ = 0;
  min_exponent_ = format_of(type.format).min_exponent;
  values_.resize(static_cast<size_t>(lines) * k);
  if (type.bits <= 8) {
    const std::array<float, 256>& table = table_of(type.format);
    const auto value = [&](u8 code) {
      return type.is_real() ? table[code] : static_cast<float>(static_cast<i32>(type.extend(code)));
    };
    if (type.bits == 8) decode_codes<u8>(bytes, values_, value);
    for (size_t i = 0; type.bits == 4 && i < values_.size(); ++i)
      values_[i] = value(static_cast<u8>(bytes[i / 2]) >> i % 2 * 4 & 15);
  } else if (type.format == Type::f16) {
    decode_codes<f16>(bytes, values_, [](f16 x) { return static_cast<float>(x); });
  } else if (type.format == Type::bf16) {
    decode_codes<u16>(bytes, values_, from_bf16);
  } else {
    decode_codes<u32>(bytes, values_, [](u32 bits) { return from_bits<float>(bits & ~0x1fffU); });
  }
  if (negates) std::ranges::transform(values_, values_.begin(), std::negate<>());
}

void Factor::add_scales(Type type, int blocks) {
  blocks_ = blocks;
  scale_min_exponent_ = format_of(type).min_exponent;
  scales_.resize(static_cast<size_t>(lines_) * blocks);
}

void TensorCore::prepare(const Arithmetic& arithmetic) {
  arithmetic_ = arithmetic;
  const size_t n = b.lines_;
  columns_.resize(b.values_.size());
  for (size_t line = 0; line < n; ++line) {
    for (size_t k = 0; std::cmp_less(k, b.k_); ++k) columns_[k * n + line] = b.values_[line * b.k_ + k];
  }
  exponents_.clear();
  for (std::vector<float>* each : {&sizes_, &grains_, &scales_}) each->resize(n);
  const auto min_normal = static_cast<float>(power_of_two(b.min_exponent_));
  for (size_t first = 0; first < n; first += kWidth) {
    Floats largest = 0;
    Floats total = 0;  // It keeps a NaN.
    Floats grain = kHuge;
    for (size_t k = 0; std::cmp_less(k, b.k_); ++k) {
      const Floats sizes = __builtin_elementwise_abs(load<Floats>(&columns_[k * n + first]));
      largest = sizes > largest ? sizes : largest;
      total += sizes;
      grain = grains_of(sizes) < grain ? grains_of(sizes) : grain;
    }
    largest = raised(largest, min_normal);
    for (int i = 0; i < kWidth; ++i) {
      const float scale = scales_[first + i] = b.blocks_ == 1 ? b.scales_[first + i] : 1;
      sizes_[first + i] = is_moderate(total[i], grain[i], scale) ? largest[i] * scale : INFINITY;
      grains_[first + i] = grain[i] * scale;
    }
  }
}

void TensorCore::accumulate(int row, int first_column, std::span<u32> sums) {
  const float* values = &a.values_[static_cast<size_t>(row) * a.k_];
  const float scale = a.blocks_ == 1 ? a.scales_[row] : 1;
  const auto min_normal = static_cast<float>(power_of_two(a.min_exponent_));
  std::array<float, kLongestK> padded{};
  std::copy_n(values, a.k_, padded.begin());
  Floats totals = 0;
  Floats grains = kHuge;
  for (int k = 0; k < a.k_; k += kWidth) {
    const Floats sizes = __builtin_elementwise_abs(load<Floats>(&padded[k]));
    totals += raised(sizes, min_normal);
    grains = grains_of(sizes) < grains ? grains_of(sizes) : grains;
  }
  Range range{.size = 0, .grain = kHuge};
  for (int i = 0; i < kWidth; ++i) range = {.size = range.size + totals[i], .grain = std::min(range.grain, grains[i])};
  range = {.size = is_moderate(range.size, range.grain, scale) ? range.size * scale : INFINITY,
           .grain = range.grain * scale};

  is_row_split_ = false;
  for (size_t i = 0; i < sums.size(); i += kWidth) {
    const int column = first_column + static_cast<int>(i);
    if (a.blocks_ > 1) {
      accumulate_blocks(row, column, &sums[i]);
    } else if (!accumulate_exactly(values, range, scale, column, &sums[i])) {
      accumulate_on_grid(row, column, &sums[i]);
    }
  }
}

// Where every term is a multiple of the grid that the sum of their sizes would have, nothing is cut.
bool TensorCore::accumulate_exactly(const float* row, Range range, float scale, int column, u32* sums) const {
  if (arithmetic_.sum == Arithmetic::Sum::f16) return false;
  const auto old = load<Floats>(sums);
  if (arithmetic_.sum == Arithmetic::Sum::f32) {
    // The margin covers the rounding of this very sum.
    const Floats total = (range.size * load<Floats>(&sizes_[column]) + __builtin_elementwise_abs(old)) * (1 + 0x1p-16F);
    const Integers top = __builtin_elementwise_max(std::bit_cast<Integers>(total) & kExponentField, Integers(27 << 23));
    const Integers grid = top - (std::min(arithmetic_.grid_bits, arithmetic_.result_bits) << 23);
    const Floats steps = old * std::bit_cast<Floats>((254 << 23) - grid);
    const Integers is_exact =
        total < kHuge && range.grain * load<Floats>(&grains_[column]) >= std::bit_cast<Floats>(grid) &&
        __builtin_convertvector(__builtin_convertvector(total < kHuge ? steps : 0, Integers), Floats) == steps &&
        (steps != 0 || old == 0);
    if (__builtin_reduce_and(is_exact) == 0) return false;
  }
  Floats even = 0;
  Floats odd = 0;
  const size_t n = b.lines_;
  for (size_t k = 0; range.size != 0 && std::cmp_less(k, a.k_); k += 2) {
    even += row[k] * load<Floats>(&columns_[k * n + column]);
    odd += row[k + 1] * load<Floats>(&columns_[(k + 1) * n + column]);
  }
  if (arithmetic_.sum == Arithmetic::Sum::f32) {
    const Floats result = (even + odd) * scale * load<Floats>(&scales_[column]) + old;
    std::memcpy(sums, &result, sizeof(result));
    return true;
  }
  const Integers products = __builtin_convertvector(even + odd, Integers);
  for (int i = 0; i < kWidth; ++i) {
    sums[i] =
        arithmetic_.saturates ? saturate<i32>(i64{static_cast<i32>(sums[i])} + products[i]) : sums[i] + products[i];
  }
  return true;
}

void TensorCore::split_b() {
  exponents_.resize(columns_.size());
  significands_.resize(columns_.size());
  for (size_t first = 0; first < columns_.size(); first += scales_.size()) {
    for (size_t line = 0; line < scales_.size(); ++line) {
      const i32 exponent = exponent_in(columns_[first + line], b.min_exponent_);
      significands_[first + line] = significand_in(columns_[first + line], exponent);
      exponents_[first + line] = exponent + exponent_of(scales_[line]);
    }
  }
}

u32 TensorCore::finish(double sum) const {
  if (arithmetic_.sum == Arithmetic::Sum::f16) {
    const auto bits = static_cast<u32>(bits_of(kF16, sum));
    return bits == 0x8000 ? 0 : bits;
  }
  if (std::isnan(sum)) return kCanonicalNan;
  const double step = power_of_two(std::clamp(exponent_of(sum), -126, 128) - arithmetic_.result_bits);
  return to_bits(static_cast<float>(std::trunc(sum / step) * step + 0.0));
}

void TensorCore::accumulate_on_grid(int row, int column, u32* sums) {
  if (exponents_.empty()) split_b();
  const size_t n = b.lines_;
  const float* values = &a.values_[static_cast<size_t>(row) * a.k_];
  const float scale = a.blocks_ == 1 ? a.scales_[row] : 1;
  if (!is_row_split_) {
    for (int k = 0; k < a.k_; ++k) {
      const i32 exponent = exponent_in(values[k], a.min_exponent_);
      row_significands_[k] = significand_in(values[k], exponent);
      row_exponents_[k] = exponent + exponent_of(scale);
    }
    is_row_split_ = true;
  }
  const bool is_half = arithmetic_.sum == Arithmetic::Sum::f16;
  const int bits = arithmetic_.grid_bits;
  const int lowest_exponent = (is_half ? 4 : -108) - std::max(bits, 24);
  const int step = a.k_ / arithmetic_.passes;

  for (int first = 0; first < a.k_; first += step) {
    Doubles old;
    Integers top;
    for (int i = 0; i < kWidth; ++i) {
      const float sum = is_half ? static_cast<float>(from_bits<f16>(sums[i])) : from_bits<float>(sums[i]);
      old[i] = sum;
      top[i] = std::max(std::isfinite(sum) ? exponent_in(sum, is_half ? -14 : -126) : 0, lowest_exponent);
    }
    // Zero, unless an infinity or a NaN takes part.
    Floats probe = scale * 0 * load<Floats>(&scales_[column]);
    for (int k = first; k < first + step; ++k) {
      top = __builtin_elementwise_max(top, row_exponents_[k] + load<Integers>(&exponents_[k * n + column]));
      probe += values[k] * 0 * load<Floats>(&columns_[k * n + column]);
    }
    Doubles units = 0;
    for (int run = first; run < first + step; run += 4) {
      Integers part = 0;
      for (int k = run; k < run + 4; ++k) {
        const Integers shift = row_exponents_[k] + load<Integers>(&exponents_[k * n + column]) - top + bits;
        const auto weight = std::bit_cast<Floats>((__builtin_elementwise_max(shift, Integers(-64)) + 127) << 23);
        part += __builtin_convertvector(row_significands_[k] * load<Floats>(&significands_[k * n + column]) * weight,
                                        Integers);
      }
      units += __builtin_convertvector(part, Doubles);
    }
    for (int i = 0; i < kWidth; ++i) {
      double sum = old[i];
      if (probe[i] == 0) {
        sum = (units[i] + std::trunc(sum * power_of_two(bits - top[i]))) * power_of_two(top[i] - bits);
      } else {
        for (int k = first; k < first + step; ++k)
          sum += double{values[k]} * columns_[k * n + column + i] * scale * scales_[column + i];
      }
      sums[i] = finish(sum);
    }
  }
}

// The 4-bit kinds add each 16 products exactly, and scale that sum, which then has its scales' exponents.
void TensorCore::accumulate_blocks(int row, int column, u32* sums) const {
  constexpr int kGroup = 16;
  constexpr int kGroups = kLongestK / kGroup;
  const size_t n = b.lines_;
  std::array<Floats, kGroups> groups{};
  for (int k = 0; k < kLongestK; ++k)
    groups[k / kGroup] += a.values_[row * kLongestK + k] * load<Floats>(&columns_[k * n + column]);
  for (int i = 0; i < kWidth; ++i) {
    const auto old = from_bits<float>(sums[i]);
    std::array<double, kGroups> terms{};
    int top = std::clamp(exponent_of(old), -126, 128);
    for (int group = 0; group < kGroups; ++group) {
      const float a_scale = a.scales_[row * a.blocks_ + group * a.blocks_ / kGroups];
      const float b_scale = b.scales_[(column + i) * b.blocks_ + group * b.blocks_ / kGroups];
      terms[group] = double{groups[group][i]} * a_scale * b_scale;
      top = std::max(
          top,
          std::min(exponent_in(a_scale, a.scale_min_exponent_) + exponent_in(b_scale, b.scale_min_exponent_), 256));
    }
    const double per_unit = power_of_two(arithmetic_.grid_bits - top);
    double units = std::trunc(old * per_unit);
    for (const double term : terms) units += std::trunc(term * per_unit);
    sums[i] = finish(units * power_of_two(top - arithmetic_.grid_bits));
  }
}

}  // namespace tilefuzz::emu::ptx
