#include "reference/verdict/survey.h"

#include <optional>

#include "base/vectorised.h"

namespace tilefuzz {
namespace {

// Sizes are compared by their bits, as integers, so that the loop can be vectorised.
template <class Real, class Value>
Block scan(std::span<const Value> values, Real scale) {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  constexpr int kDigits = std::numeric_limits<Real>::digits;
  constexpr Bits kLeadingOne = Bits{1} << (kDigits - 1);
  constexpr auto kNone = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  return vectorised([=] {
    Bits terms = 0;
    Bits step = kNone;
    Bits smallest = kNone;
    Bits largest = 0;
    Bits value_bits = kLeadingOne;
    Bits scaled_bits = kLeadingOne;
    for (const Real value : values) {
      const Real size = std::abs(value);
      const auto bits = std::bit_cast<Bits>(size);
      const auto without_lowest = std::bit_cast<Real>(bits % kLeadingOne == 0 ? 0 : bits & (bits - 1));
      terms += bits == 0 ? 0 : 1;
      step = std::min<Bits>(step, bits == 0 ? kNone : std::bit_cast<Bits>(size - without_lowest));
      smallest = std::min<Bits>(smallest, bits == 0 ? kNone : bits);
      largest = std::max(largest, bits);
      value_bits |= bits;
      scaled_bits |= std::bit_cast<Bits>(size * scale);
    }
    return Block{.terms = static_cast<int64_t>(terms),
                 .step = std::bit_cast<Real>(step),
                 .smallest = std::bit_cast<Real>(smallest),
                 .largest = std::bit_cast<Real>(largest),
                 .value_bits = kDigits - std::countr_zero(value_bits),
                 .scaled_bits = kDigits - std::countr_zero(scaled_bits)};
  });
}

// Floats will do where a scale adds no bits, and no value is among their subnormals.
Block survey_block(std::span<const float> values, double scale) {
  if (lowest_bit(scale) == scale) {
    const Block block = scan(values, 1.0F);
    if (block.smallest >= std::numeric_limits<float>::min()) return block;
  }
  return scan(values, scale);
}

}  // namespace

Block survey_block(std::span<const double> values) { return scan(values, 1.0); }

Line worst_of(std::span<const Line> lines) {
  Line worst;
  for (const Line& line : lines) {
    worst.step = std::min(worst.step, line.step);
    worst.scale_step = std::min(worst.scale_step, line.scale_step);
    worst.smallest_scale = std::min(worst.smallest_scale, line.smallest_scale);
    worst.largest_scale = std::max(worst.largest_scale, line.largest_scale);
    worst.largest_size = std::max(worst.largest_size, line.largest_size);
    worst.total_size = std::max(worst.total_size, line.total_size);
    worst.is_kept_exactly &= line.is_kept_exactly;
    worst.may_overflow |= line.may_overflow;
  }
  return worst;
}

Survey survey(const Factor& factor, const Numerics& numerics, double alpha, Detail detail) {
  const Format& format = format_of(factor.type);
  const bool folded = factor.scaled() && numerics.folds_scales;
  const double min_normal = format.min_normal();
  const double flush_below = may_flush(format, numerics) ? min_normal : 0;
  const Format& range = folded ? kFoldRange : format_of(numerics.range);
  const bool alpha_shrinks = alpha != 0 && alpha < 1 && !range.is_integer();
  const double folded_flush_below = folded || alpha_shrinks ? range.min_normal() / (alpha_shrinks ? alpha : 1) : 0;

  // Under one scale, one long scan finds the worst that any line can be. That is too coarse for sparse lines.
  std::optional<Block> whole;
  if (detail == Detail::worst_line && factor.scales.size() == 1 && !factor.values.empty() &&
      std::ranges::count(factor.line(0), 0.0) == 0) {
    whole = survey_block(factor.values, factor.scales.front());
    whole->terms = std::min(whole->terms, factor.k);
  }

  Survey out{.lines = std::vector<Line>(whole ? 1 : factor.all_lines()), .scalings = factor.scaled() ? 1 : 0};
  if (format.precision() > numerics.operand_bits) out.rounding += power_of_two(1 - numerics.operand_bits);
  // The scale may be rounded to 16 bits, and then the product.
  if (folded) out.rounding += 2 * power_of_two(1 - kFoldPrecision.precision());

  for (int64_t index = 0; index < std::ssize(out.lines); ++index) {
    Line line;
    int value_bits = 0;
    int scaled_bits = 0;
    double largest = 0;
    int64_t first = index * factor.k;
    const int64_t line_end = first + factor.k;
    for (const double scale : factor.scales_of(index)) {
      line.scale_step = std::min(line.scale_step, lowest_bit(scale));
      line.smallest_scale = std::min(line.smallest_scale, scale);
      line.largest_scale = std::max(line.largest_scale, scale);
      const int64_t end = std::min(first + factor.block_k, line_end);
      const Block block = whole ? *whole : survey_block(std::span(factor.values).subspan(first, end - first), scale);
      line.terms += block.terms;
      line.largest_size = std::max(line.largest_size, std::max(block.largest, min_normal) * scale);
      line.total_size += static_cast<double>(block.terms) * std::max(block.largest, min_normal) * scale;
      line.step = std::min(line.step, block.step);
      line.has_subnormals |= block.smallest < min_normal;
      largest = std::max({largest, block.largest, block.largest * scale});
      value_bits = std::max(value_bits, block.value_bits);
      scaled_bits = std::max(scaled_bits, block.scaled_bits);
      const auto may_vanish = [&](double size) {
        return size < flush_below || std::min(size, size * scale) < folded_flush_below;
      };
      if (may_vanish(block.smallest)) {
        line.is_kept_exactly = false;
        out.flushable.resize(factor.values.size());
        for (int64_t i = first; i < end; ++i)
          out.flushable[i] = may_vanish(std::abs(factor.values[i])) ? std::abs(factor.values[i]) * scale : 0;
      }
      first = end;
    }
    const double rounded_up = largest * (1 + out.rounding);
    line.may_overflow = rounded_up > format_of(Type::f32).max ||
                        ((folded || alpha > 1) && rounded_up * std::max(alpha, 1.0) > range.max);
    if (value_bits > numerics.operand_bits || (folded && scaled_bits > kFoldPrecision.precision())) {
      line.is_kept_exactly = false;
    }
    out.lines[index] = line;
  }
  return out;
}

std::vector<double> scaled_sizes(const Factor& factor) {
  const double min_normal = format_of(factor.type).min_normal();
  std::vector<double> sizes(factor.values.size());
  factor.for_each_block([&](int64_t first, int64_t end, double scale) {
    for (int64_t i = first; i < end; ++i)
      sizes[i] = factor.values[i] == 0 ? 0 : std::max<double>(std::abs(factor.values[i]), min_normal) * scale;
  });
  return sizes;
}

}  // namespace tilefuzz
