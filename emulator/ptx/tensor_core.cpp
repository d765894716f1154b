#include "emulator/ptx/tensor_core.h"

#include <cstring>
#include <functional>
#include <utility>

#include "emulator/ptx/reals.h"

// Wide vectors are passed only within this file.
#pragma clang diagnostic ignored "-Wpsabi"

namespace tilefuzz::emu::ptx {
namespace {

constexpr int kWidth = 8;
using Floats = float __attribute__((ext_vector_type(kWidth)));
using Doubles = double __attribute__((ext_vector_type(kWidth)));
using Integers = i32 __attribute__((ext_vector_type(kWidth)));
using Longs = i64 __attribute__((ext_vector_type(kWidth)));

constexpr i32 kExponentField = 0x7f800000;
constexpr i32 kNoExponent = -10000;  // That of a zero, which has no say in the grid.
constexpr float kHuge = 0x1p100F;
// The 4-bit kinds scale their products in groups.
constexpr int kGroup = 16;
constexpr int kGroups = kLongestK / kGroup;

template <class Vector>
Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof(vector));
  return vector;
}

template <class Code, class Decode>
void decode_codes(const std::byte* __restrict bytes, std::span<float> values, const Decode& decode) {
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

// -127 for a zero or a subnormal, and 128 for what is not finite.
Integers exponents_of(Floats x) { return ((std::bit_cast<Integers>(x) & kExponentField) >> 23) - 127; }

Doubles widen(Floats x) { return __builtin_convertvector(x, Doubles); }
Doubles powers_of_two(Integers exponents) {
  return __builtin_bit_cast(Doubles, __builtin_convertvector(exponents + 1023, Longs) << 52);
}

// Cuts the sums to their result's bits, and stores them.
void finish(const Doubles& sums, const Arithmetic& arithmetic, u32* results) {
  if (arithmetic.sum == Arithmetic::Sum::f16) {
    for (int i = 0; i < kWidth; ++i) {
      const auto bits = static_cast<u32>(bits_of(kF16, sums[i]));
      results[i] = bits == 0x8000 ? 0 : bits;
    }
    return;
  }
  const Integers exponents = __builtin_convertvector(__builtin_bit_cast(Longs, sums) >> 52 & 0x7ff, Integers) - 1023;
  const Integers step = __builtin_elementwise_min(__builtin_elementwise_max(exponents, Integers(-126)), Integers(128)) -
                        arithmetic.result_bits;
  const Doubles cut = __builtin_elementwise_trunc(sums * powers_of_two(-step)) * powers_of_two(step) + 0.0;
  const Floats floats = __builtin_convertvector(cut, Floats);
  const Integers bits = floats == floats ? std::bit_cast<Integers>(floats) : Integers(kCanonicalNan);
  std::memcpy(results, &bits, sizeof(bits));
}

// A block of 4 x 4, whose rows lie so far apart.
void transpose_four(const float* from, size_t from_stride, float* to, size_t to_stride) {
  using Four = float __attribute__((ext_vector_type(4)));
  std::array<Four, 4> rows{};
  for (size_t i = 0; i < 4; ++i) rows[i] = load<Four>(from + i * from_stride);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Four column{rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
    std::memcpy(to + i * to_stride, &column, sizeof(column));
  }
}

void add_integers(Integers products, bool saturates, u32* sums) {
  using Naturals = u32 __attribute__((ext_vector_type(kWidth)));
  const Integers result = saturates ? __builtin_elementwise_add_sat(load<Integers>(sums), products)
                                    : std::bit_cast<Integers>(load<Naturals>(sums) + std::bit_cast<Naturals>(products));
  std::memcpy(sums, &result, sizeof(result));
}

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
  if (type.bits == 8 && !type.is_real()) {
    const auto to_float = [](auto code) { return static_cast<float>(code); };
    if (type.is_signed()) {
      decode_codes<i8>(bytes, values_, to_float);
    } else {
      decode_codes<u8>(bytes, values_, to_float);
    }
  } else if (type.bits == 8) {
    decode_codes<u8>(bytes, values_, [&table = table_of(type.format)](u8 code) { return table[code]; });
  } else if (type.bits == 4) {
    std::array<float, 16> table{};
    for (u32 code = 0; code < table.size(); ++code)
      table[code] =
          type.is_real() ? table_of(type.format)[code] : static_cast<float>(static_cast<i32>(type.extend(code)));
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = table[static_cast<u8>(bytes[i / 2]) >> i % 2 * 4 & 15];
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
  const size_t length = b.k_;
  for (size_t line = 0; line < n; line += 4) {
    for (size_t k = 0; k < length; k += 4)
      transpose_four(&b.values_[line * length + k], length, &columns_[k * n + line], n);
  }
  exponents_.clear();
  if (b.blocks_ > 1) {
    group_scales_.resize(kGroups * n);
    for (size_t group = 0; group < kGroups; ++group) {
      for (size_t line = 0; line < n; ++line)
        group_scales_[group * n + line] = b.scales_[line * b.blocks_ + group * b.blocks_ / kGroups];
    }
    return;
  }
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
  is_b_moderate_ = std::ranges::count(sizes_, INFINITY) == 0;
}

void TensorCore::accumulate(int row, int first_column, std::span<u32> sums) {
  const float* values = &a.values_[static_cast<size_t>(row) * a.k_];
  const float scale = a.blocks_ == 1 ? a.scales_[row] : 1;
  const auto min_normal = static_cast<float>(power_of_two(a.min_exponent_));
  Floats totals = 0;
  Floats grains = kHuge;
  for (int k = 0; k < a.k_; k += kWidth) {
    const Floats sizes = __builtin_elementwise_abs(
        k + kWidth <= a.k_ ? load<Floats>(&values[k])
                           : Floats{values[k], values[k + 1], values[k + 2], values[k + 3], 0, 0, 0, 0});
    totals += raised(sizes, min_normal);
    grains = grains_of(sizes) < grains ? grains_of(sizes) : grains;
  }
  const auto halves = totals.lo + totals.hi;
  Range range{.size = (halves[0] + halves[2]) + (halves[1] + halves[3]),
              .grain = std::bit_cast<float>(__builtin_reduce_min(std::bit_cast<Integers>(grains)))};
  range = {.size = is_moderate(range.size, range.grain, scale) ? range.size * scale : INFINITY,
           .grain = range.grain * scale};

  if (range.size == 0 && is_b_moderate_ && a.blocks_ <= 1 && keeps_sums()) {
    // Rows of padding are common. Only -0 and NaN change.
    for (u32& sum : sums)
      sum = arithmetic_.sum == Arithmetic::Sum::f32 ? to_bits(canonical(from_bits<float>(sum) + 0.0F)) : sum;
    return;
  }

  is_row_split_ = false;
  constexpr size_t kWide = 4 * kWidth;
  for (size_t i = 0; i < sums.size();) {
    const int column = first_column + static_cast<int>(i);
    const bool is_wide = a.blocks_ <= 1 && i % kWide == 0 && i + kWide <= sums.size();
    if (is_wide && accumulate_exactly<4>(values, range, scale, column, &sums[i])) {
      i += kWide;
      continue;
    }
    if (a.blocks_ > 1) {
      accumulate_blocks(row, column, &sums[i]);
    } else if (!accumulate_exactly<1>(values, range, scale, column, &sums[i])) {
      accumulate_on_grid(row, column, &sums[i]);
    }
    i += kWidth;
  }
}

// Where every term is a multiple of the grid that the sum of their sizes would have, nothing is cut.
[[gnu::always_inline]] inline bool TensorCore::is_exact(Range range, int column, const u32* sums) const {
  const auto old = load<Floats>(sums);
  // The margin covers the rounding of this very sum.
  const Floats total = (range.size * load<Floats>(&sizes_[column]) + __builtin_elementwise_abs(old)) * (1 + 0x1p-16F);
  const Integers top = __builtin_elementwise_max(std::bit_cast<Integers>(total) & kExponentField, Integers(27 << 23));
  const Integers grid = top - (std::min(arithmetic_.grid_bits, arithmetic_.result_bits) << 23);
  const Floats steps = old * std::bit_cast<Floats>((254 << 23) - grid);
  const Integers each = total < kHuge && range.grain * load<Floats>(&grains_[column]) >= std::bit_cast<Floats>(grid) &&
                        __builtin_elementwise_trunc(steps) == steps && (steps != 0 || old == 0);
  return __builtin_reduce_and(each) != 0;
}

template <int kVectors>
[[gnu::always_inline]] inline bool TensorCore::accumulate_exactly(const float* row, Range range, float scale,
                                                                  int column, u32* sums) const {
  // Nothing rounds, so a fused multiply-add gives the same.
#pragma clang fp contract(fast)
  if (arithmetic_.sum == Arithmetic::Sum::f16) return false;
  for (int i = 0; arithmetic_.sum == Arithmetic::Sum::f32 && i < kVectors * kWidth; i += kWidth) {
    if (!is_exact(range, column + i, sums + i)) return false;
  }
  std::array<Floats, kVectors> even{};
  std::array<Floats, kVectors> odd{};
  const size_t n = b.lines_;
  const float* line = &columns_[column];
  for (int k = 0; range.size != 0 && k < a.k_; k += 2, line += 2 * n) {
#pragma unroll
    for (size_t v = 0; v < kVectors; ++v) {
      even[v] += row[k] * load<Floats>(line + v * kWidth);
      odd[v] += row[k + 1] * load<Floats>(line + n + v * kWidth);
    }
  }
#pragma unroll
  for (size_t v = 0; v < kVectors; ++v, sums += kWidth) {
    const Floats products = even[v] + odd[v];
    if (arithmetic_.sum == Arithmetic::Sum::f32) {
      const Floats result = products * scale * load<Floats>(&scales_[column + v * kWidth]) + load<Floats>(sums);
      std::memcpy(sums, &result, sizeof(result));
    } else {
      add_integers(__builtin_convertvector(products, Integers), arithmetic_.saturates, sums);
    }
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
    auto singles = load<Floats>(sums);
    for (int i = 0; is_half && i < kWidth; ++i) singles[i] = from_bits<f16>(sums[i]);
    const Doubles old = widen(singles);
    const Integers exponents = __builtin_elementwise_max(exponents_of(singles), Integers(is_half ? -14 : -126));
    Integers top = singles == 0 ? Integers(kNoExponent) : exponents == 128 ? Integers(0) : exponents;
    top = __builtin_elementwise_max(top, Integers(lowest_exponent));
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
    Doubles total = (units + __builtin_elementwise_trunc(old * powers_of_two(bits - top))) * powers_of_two(top - bits);
    for (int i = 0; i < kWidth && __builtin_reduce_or(probe != 0) != 0; ++i) {
      if (probe[i] == 0) continue;
      double sum = old[i];
      for (int k = first; k < first + step; ++k)
        sum += double{values[k]} * columns_[k * n + column + i] * scale * scales_[column + i];
      total[i] = sum;
    }
    finish(total, arithmetic_, sums);
  }
}

// The 4-bit kinds add each 16 products exactly, and scale that sum, which then has its scales' exponents.
void TensorCore::accumulate_blocks(int row, int column, u32* sums) const {
  const size_t n = b.lines_;
  std::array<Floats, kGroups> groups{};
  const float* values = &a.values_[static_cast<size_t>(row) * kLongestK];
  for (int k = 0; k < kGroup; ++k) {
    for (int group = 0; group < kGroups; ++group) {
      groups[group] += values[group * kGroup + k] * load<Floats>(&columns_[(group * kGroup + k) * n + column]);
    }
  }
  const auto old = load<Floats>(sums);
  Integers top = __builtin_elementwise_max(exponents_of(old), Integers(-126));
  std::array<Doubles, kGroups> terms;
  for (int group = 0; group < kGroups; ++group) {
    const float a_scale = a.scales_[row * a.blocks_ + group * a.blocks_ / kGroups];
    const auto b_scales = load<Floats>(&group_scales_[group * n + column]);
    terms[group] = widen(groups[group]) * double{a_scale} * widen(b_scales);
    const Integers b_exponents =
        b_scales == 0 ? Integers(kNoExponent)
                      : __builtin_elementwise_max(exponents_of(b_scales), Integers(b.scale_min_exponent_));
    top = __builtin_elementwise_max(
        top, __builtin_elementwise_min(exponent_in(a_scale, a.scale_min_exponent_) + b_exponents, Integers(256)));
  }
  const Doubles per_unit = powers_of_two(arithmetic_.grid_bits - top);
  Doubles units = __builtin_elementwise_trunc(widen(old) * per_unit);
  for (const Doubles& term : terms) units += __builtin_elementwise_trunc(term * per_unit);
  finish(units * powers_of_two(top - arithmetic_.grid_bits), arithmetic_, sums);
}

}  // namespace tilefuzz::emu::ptx
