#include "reference/verdict/decoded_survey.h"

#include "reference/problem/decoder.h"

namespace tilefuzz {
namespace {

// What a kernel makes of A as it quantises it.
class Quantiser {
 public:
  Quantiser(const Quantisation& quantisation, const Factor& a)
      : format_(quantisation.format()), grid_(quantisation.block, a.matrices, a.lines, a.k), blocks_(grid_.blocks()) {
    const auto for_each_value = [&](const auto& body) {
      for (int64_t line = 0; line < a.all_lines(); ++line) {
        for (int64_t k = 0; k < a.k; ++k) body(blocks_[grid_.block_of(line, k)], a.line(line)[k]);
      }
    };
    const double largest = quantisation.largest_code();
    for_each_value([&](Block& block, double value) { block.scale = std::max(block.scale, std::abs(value) / largest); });
    for_each_value([&](Block& block, double value) {
      if (value == 0) return;
      block.is_exact &=
          significant_bits(block.scale) == 1 && !is_tiny(block) && is_exact_in(format_, value / block.scale);
    });
  }

  struct Block {
    double scale = 0;
    bool is_exact = true;
  };
  [[nodiscard]] const Block& at(int64_t line, int64_t k) const { return blocks_[grid_.block_of(line, k)]; }

  // The scale may be rounded to a power of two: upwards, which doubles the step, or downwards, which saturates.
  [[nodiscard]] double error(const Block& block, double size) const {
    if (block.is_exact || size == 0) return 0;
    const double least_step = format_.is_integer() ? 1 : power_of_two(format_.min_exponent - format_.mantissa_bits);
    const double relative = is_tiny(block) ? 1 : power_of_two(-format_.mantissa_bits);
    return std::max(2 * block.scale * least_step, relative * size);
  }

 private:
  // Kernels put a floor under a scale, or hold it in f16.
  static bool is_tiny(const Block& block) { return block.scale < kFoldRange.min_normal(); }

  const Format& format_;
  ScaleGrid grid_;
  std::vector<Block> blocks_;
};

class Surveyor {
 public:
  Surveyor(const Problem& p, const Operands& x, Role operand, const Numerics& numerics)
      : factor_(x.factor(operand)),
        format_(format_of(factor_.type)),
        decoder_(p, x, operand),
        numerics_(numerics),
        alpha_(std::abs(p.alpha)),
        has_zero_(decoding_of(p, operand).zero != Zero::none),
        has_super_(decoding_of(p, operand).super_scale.granularity.present()),
        is_quantised_(operand == kA && p.a_quantised.type),
        is_folded_((factor_.scaled() || is_quantised_) && numerics.folds_scales),
        has_rounded_sums_(numerics.folds_scales && has_scaled_operand(p) &&
                          decoding_of(p, operand == kA ? kB : kA).zero != Zero::none),
        summed_k_((operand == kA ? p.b_scale : p.a_scale).granularity.k),
        range_(is_folded_ ? kFoldRange : format_of(numerics.range)),
        flush_below_(flush_limit(factor_.type, numerics)) {
    if (is_quantised_) quantiser_.emplace(p.a_quantised, factor_);
    const bool alpha_shrinks = alpha_ != 0 && alpha_ < 1 && !range_.is_integer();
    if (is_folded_ || alpha_shrinks) folded_flush_below_ = range_.min_normal() / (alpha_shrinks ? alpha_ : 1);
    out_.lines.resize(factor_.all_lines());
    out_.aims.resize(factor_.all_lines());
    out_.values.resize(factor_.values.size());
    out_.sizes.resize(factor_.values.size());
    out_.scalings = static_cast<int>(factor_.scaled() || is_quantised_) + static_cast<int>(has_super_);
  }

  void survey_line(int64_t index) {
    Line& line = out_.lines[index];
    line.parts = has_zero_ || has_super_ ? 2 : 1;
    decoder_.for_each_k(index, [&](int64_t k, const BlockCode& code, bool is_new) {
      const double value = factor_.line(index)[k];
      if (quantiser_) {
        add_quantised(*quantiser_, index, k, value);
        return;
      }
      if (is_new) add_block(index, code);
      if (std::isfinite(value)) {
        add_value(index, k, code, value);
      } else {
        specials_.emplace_back(index * factor_.k + k, code.value(value));
      }
    });
    line.is_kept_exactly &= !out_.aims[index].is_inexact && !out_.aims[index].is_too_fine;
    // The other operand's zero points multiply sums of this one, and those may be kept in 16 bits.
    if (has_rounded_sums_ && line.total_size > kFoldPrecision.max_count() * line.step * line.scale_step)
      line.is_kept_exactly = false;
    const double rounded_up = line.largest_size * (1 + most_rounding());
    line.may_overflow = rounded_up > format_of(Type::f32).max ||
                        ((is_folded_ || alpha_ > 1) && rounded_up * std::max(alpha_, 1.0) > range_.max);
    line.may_overflow |= has_rounded_sums_ && largest_block_sum(index) * (1 + most_rounding()) > kFoldRange.max;
    if (!line.is_kept_exactly) out_.rounding = most_rounding();
  }

  DecodedSurvey finish() && {
    if (!specials_.empty()) out_.with_specials = out_.values;
    for (const auto& [place, value] : specials_) out_.with_specials[place] = value;
    return std::move(out_);
  }

 private:
  [[nodiscard]] double largest_block_sum(int64_t index) const {
    double largest = 0;
    double sum = 0;
    for (int64_t k = 0; k < factor_.k; ++k) {
      if (summed_k_ > 0 && k % summed_k_ == 0) sum = 0;
      sum += out_.sizes[index * factor_.k + k];
      largest = std::max(largest, sum);
    }
    return largest;
  }

  // Each scale may be rounded to 16 bits, and so may each product with it, and the sum with a zero point.
  [[nodiscard]] double most_rounding() const {
    const int folds = (is_folded_ ? 2 * out_.scalings + static_cast<int>(has_zero_) : 0) +
                      static_cast<int>(has_rounded_sums_) + static_cast<int>(format_.is_table());
    const double cut = format_.precision() > numerics_.operand_bits ? power_of_two(1 - numerics_.operand_bits) : 0;
    return cut + folds * power_of_two(1 - kFoldPrecision.precision());
  }

  // A partial sum may be under either of two scales, or under both.
  void add_scales(int64_t index, double first, double second) {
    if (first == 0 || second == 0) return;
    Line& line = out_.lines[index];
    const auto least = [&](double x, double y) { return has_super_ ? std::min({x, y, x * y}) : x; };
    line.scale_step = std::min(line.scale_step, least(lowest_bit(first), lowest_bit(second)));
    line.smallest_scale = std::min(line.smallest_scale, least(std::abs(first), std::abs(second)));
    line.largest_scale = std::max({line.largest_scale, std::abs(first), std::abs(second), std::abs(first * second)});
    if (is_folded_ && significant_bits(first * second) > kFoldPrecision.precision())
      out_.aims[index].is_too_fine = true;
  }

  void add_block(int64_t index, const BlockCode& code) {
    add_scales(index, code.scale, code.super_scale);
    add_scales(index, code.offset, code.super_zero);
    Line& line = out_.lines[index];
    if (code.zero != 0) line.step = std::min(line.step, lowest_bit(code.zero));
    if (code.offset != 0) line.step = std::min(line.step, 1.0);
  }

  void add_error(int64_t place, double error) {
    out_.flushable.resize(factor_.values.size());
    out_.flushable[place] += error;
  }

  void add_value(int64_t index, int64_t k, const BlockCode& block, double code) {
    const double shift = block.shift();
    if (code == 0 && shift == 0) return;
    Line& line = out_.lines[index];
    DecodedSurvey::Aim& aim = out_.aims[index];
    const int64_t place = index * factor_.k + k;
    const double scaled = code * block.gain();
    const double value = scaled + shift;
    const bool is_subnormal = code != 0 && std::abs(code) < format_.min_normal();
    const double size =
        (is_subnormal ? format_.min_normal() * std::abs(block.gain()) : std::abs(scaled)) + std::abs(shift);
    out_.values[place] = value;
    out_.sizes[place] = size;
    ++line.terms;
    line.total_size += size;
    line.largest_size = std::max({line.largest_size, size, std::abs(code)});
    line.has_subnormals |= is_subnormal;
    if (code != 0) line.step = std::min(line.step, lowest_bit(code));
    if (value != 0) aim.smallest = std::min(aim.smallest, std::abs(value));

    const auto may_vanish = [&](double x) { return x != 0 && std::abs(x) < folded_flush_below_; };
    if ((code != 0 && std::abs(code) < flush_below_) || may_vanish(code) || may_vanish(scaled) || may_vanish(shift) ||
        may_vanish(value)) {
      aim.is_too_fine = true;
      add_error(place, size);
    }
    // A table may be held in 16 bits.
    if (format_.is_table() && significant_bits(code) > kFoldPrecision.precision()) {
      aim.is_inexact = true;
      return;
    }
    const int folded_bits = std::max({significant_bits(scaled), significant_bits(shift), significant_bits(value)});
    aim.is_too_fine |=
        significant_bits(code) > numerics_.operand_bits || (is_folded_ && folded_bits > kFoldPrecision.precision());
  }

  void add_quantised(const Quantiser& quantiser, int64_t index, int64_t k, double value) {
    if (value == 0) return;
    const Quantiser::Block& block = quantiser.at(index, k);
    const double scale = power_of_two(exponent_of(block.scale));
    add_scales(index, scale, 1);
    add_value(index, k, {.scale = scale}, value / scale);
    if (block.is_exact) return;
    const double error = quantiser.error(block, std::abs(value));
    add_scales(index, 2 * scale, 1);
    add_error(index * factor_.k + k, error);
    out_.sizes[index * factor_.k + k] += error;
    out_.aims[index].is_inexact = true;
  }

  const Factor& factor_;
  const Format& format_;
  Decoder decoder_;
  const Numerics& numerics_;
  double alpha_;
  bool has_zero_;
  bool has_super_;
  bool is_quantised_;
  bool is_folded_;
  bool has_rounded_sums_;
  int64_t summed_k_;  // Of the other operand's scale blocks. Zero for a whole line.
  const Format& range_;
  double flush_below_;
  double folded_flush_below_ = 0;
  std::optional<Quantiser> quantiser_;
  std::vector<std::pair<int64_t, double>> specials_;
  DecodedSurvey out_;
};

}  // namespace

DecodedSurvey survey_decoded(const Problem& problem, const Operands& x, Role operand, const Numerics& numerics) {
  std::vector<bool> is_used(x.factor(operand).all_lines());
  for (const Segment& s : x.segments) {
    if (operand == kA) std::fill_n(is_used.begin() + s.first_a_line, s.rows, true);
    if (operand == kB && s.rows > 0) std::fill_n(is_used.begin() + s.b_matrix * problem.n, problem.n, true);
  }
  Surveyor surveyor(problem, x, operand, numerics);
  for (int64_t line = 0; line < std::ssize(is_used); ++line) {
    if (is_used[line]) surveyor.survey_line(line);
  }
  return std::move(surveyor).finish();
}

}  // namespace tilefuzz
