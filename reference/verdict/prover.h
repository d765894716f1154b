// Proves what one output may be, from the sizes and steps of its terms. Internal to reference/: it is all in this
// header so that the loop over the outputs can inline it.
#pragma once

#include "reference/verdict/affine_form.h"
#include "reference/verdict/output_rounding.h"

namespace tilefuzz {

// The sums of one output's terms, before the epilogue.
struct Sums {
  double value;
  double size;
  double flushable;
};

// What one addend gives to one output.
struct Addend {
  double element;
  double value;  // Under its weight.
  bool may_flush;
};

class Prover {
 public:
  Prover(const Problem& problem, const AffineForm& form, Type output, const Operands& x, const Numerics& numerics,
         const Survey& a, const Survey& b)
      : form_(form),
        numerics_(numerics),
        output_(format_of(output)),
        range_max_(format_of(numerics.range).max),
        range_min_(format_of(numerics.range).min_normal()),
        aims_exact_(!x.k_order.empty()),
        folds_(has_scaled_operand(problem) && numerics.folds_scales),
        operand_rounding_(a.rounding + b.rounding + a.rounding * b.rounding),
        division_rounding_(static_cast<double>(numerics.divisions(problem)) *
                           power_of_two(1 - std::clamp(numerics.accumulator_bits, 11, 22))),
        inner_step_(form.inner == 0 ? 1 : lowest_bit(form.inner)),
        exact_steps_(power_of_two(numerics.accumulator_bits) * lowest_bit(form.outer) / form.outer),
        rounding_(output, numerics),
        epilogue_steps_(a.scalings + b.scalings + form.roundings),
        addends_(form.addends.size()) {
    for (const auto& [stage, elements] : form.addends)
      flush_addend_below_.push_back(stage.tensor ? flush_limit(layout_of(*stage.tensor, problem).type, numerics) : 0);
  }

  // `row` counts through the batch.
  [[nodiscard]] Expected expect(const Line& a, const Line& b, const Sums& sums, int64_t row, int64_t n) {
    return rounding_(before_rounding(a, b, sums, row, n));
  }

  [[nodiscard]] Expected before_rounding(const Line& a, const Line& b, const Sums& sums, int64_t row, int64_t n) {
    for (size_t i = 0; i < addends_.size(); ++i) {
      const auto& [stage, elements] = form_.addends[i];
      const double element = elements.at(row, n);
      addends_[i] = {.element = element,
                     .value = stage.coefficient() * element,
                     .may_flush = std::abs(element) < flush_addend_below_[i]};
    }
    return expect_affine(a, b, sums);
  }

  // What divides every term and addend of the output that was last asked for.
  [[nodiscard]] double step_of(const Line& a, const Line& b) const {
    double step = a.step * a.scale_step * b.step * b.scale_step * inner_step_;
    for (const Addend& addend : addends_) {
      if (addend.value != 0) step = std::min(step, lowest_bit(addend.value));
    }
    return step;
  }
  [[nodiscard]] std::span<const Addend> addends() const { return addends_; }

  // Whether every output is proven whose lines are no worse than these, and whose terms' sizes sum to at most `size`.
  // Each test is that of `expect`, at its worst, for a kernel that does not divide.
  [[nodiscard]] bool proves_all(const Line& a, const Line& b, double size) const {
    if (!numerics_.exact_sums || !a.is_kept_exactly || !b.is_kept_exactly) return false;
    double step = a.step * a.scale_step * b.step * b.scale_step * inner_step_;
    double finest = finest_step(a, b);
    double total = std::abs(form_.inner) * size;
    double addend_peak = 0;
    for (size_t i = 0; i < form_.addends.size(); ++i) {
      const Block block = survey_block(form_.addends[i].elements.all());
      if (block.smallest < flush_addend_below_[i]) return false;
      const double weight = std::abs(form_.addends[i].stage.coefficient());
      step = std::min(step, lowest_bit(weight) * block.step);
      finest = std::min({finest, lowest_bit(weight) * block.step, block.step});
      total += weight * block.largest;
      addend_peak += at_least_one(weight) * block.largest;
    }
    const Reach reach = reach_of(a, b, size, addend_peak);
    return reach.safe && reach.peak <= range_max_ && total < exact_steps_ * step &&
           finest * at_most_one(lowest_bit(form_.outer)) >= range_min_;
  }

  // Whether rounding to the output would leave each of these as it is.
  [[nodiscard, gnu::always_inline]] bool keeps(std::span<const double> values) const {
    const double least = output_.is_integer() ? 1 : output_.min_normal();
    const uint64_t spare_bits = output_.is_integer() ? 0 : (uint64_t{1} << (52 - output_.mantissa_bits)) - 1;
    const double most = output_.max;
    const bool is_integer = output_.is_integer();
    int64_t odd = 0;
    for (const double value : values) {
      const double size = std::abs(value);
      odd |= static_cast<int64_t>(std::bit_cast<uint64_t>(value) & spare_bits) | static_cast<int64_t>(size > most) |
             static_cast<int64_t>(size < least && size != 0) |
             static_cast<int64_t>(is_integer && std::rint(value) != value);
    }
    return odd == 0;
  }

 private:
  struct Reach {
    double most_gain;
    double peak;  // Of any partial sum.
    bool safe;    // No scale or operand leaves its range.
  };

  [[nodiscard]] double one_rounding() const { return power_of_two(1 - numerics_.accumulator_bits); }

  [[nodiscard]] Expected expect_affine(const Line& a, const Line& b, const Sums& sums) const {
    double sum = form_.inner * sums.value + 0.0;  // Adding 0 takes the sign off a zero.
    double size = std::abs(form_.inner) * sums.size;
    double flushed = std::abs(form_.inner) * sums.flushable;
    double addend_peak = 0;
    for (const Addend& addend : addends_) {
      sum += addend.value;
      size += std::abs(addend.value);
      flushed += addend.may_flush ? std::abs(addend.value) : 0;
      addend_peak += std::max(std::abs(addend.element), std::abs(addend.value));
    }
    const double value = form_.outer * sum;
    const auto [most_gain, peak, safe] = reach_of(a, b, sums.size, addend_peak);
    const bool is_exact = numerics_.exact_sums && division_rounding_ == 0;
    if (is_exact && safe && peak <= range_max_ && fits_accumulator(a, b, sums)) return Expected::exactly(value);

    Expected e{.value = value,
               .low = -kInfinity,
               .high = kInfinity,
               .proven = false,
               .aims_exact = aims_exact_ && is_exact_in(output_, value),
               .may_be_nan = true,
               .slack = is_exact ? 0 : under_half_a_term(a, b)};
    const auto terms = static_cast<double>(std::min(a.terms, b.terms) * a.parts * b.parts);
    const double relative = (3 * terms + 2 * epilogue_steps_) * one_rounding() + operand_rounding_ + division_rounding_;
    if (!safe || peak * (1 + relative) > range_max_) return e;
    // Each product and each sum may also underflow, before the scales enlarge what it lost.
    const double underflow = (2 * terms + epilogue_steps_) * range_min_ * most_gain;
    const double bound = form_.outer * (relative * size + flushed) + underflow;
    e.low = value - bound;
    e.high = value + bound;
    e.may_be_nan = false;
    return e;
  }

  // Scales may be applied in any order, so each counts only where it makes matters worse.
  [[nodiscard]] Reach reach_of(const Line& a, const Line& b, double size, double addends) const {
    const double inner = std::abs(form_.inner);
    const double most_gain =
        at_least_one(a.largest_scale) * at_least_one(b.largest_scale) * at_least_one(inner) * at_least_one(form_.outer);
    const double least_scale = at_most_one(a.smallest_scale) * at_most_one(b.smallest_scale);
    const double least_gain = least_scale * (inner == 0 ? 1 : at_most_one(inner)) * at_most_one(form_.outer);
    const bool scales_in_range =
        folds_ ? most_gain <= kFoldRange.max && least_gain >= kFoldRange.min_normal()
               : most_gain <= 0x1p127 && least_gain >= (numerics_.flushes_subnormals ? 0x1p-126 : 0x1p-127);
    return {.most_gain = most_gain,
            .peak = (size / least_scale * at_least_one(inner) + addends) * at_least_one(form_.outer),
            .safe = scales_in_range && !a.may_overflow && !b.may_overflow};
  }

  // The smallest step that a partial sum can have, under some of its scales.
  [[nodiscard]] double finest_step(const Line& a, const Line& b) const {
    return a.step * at_most_one(a.scale_step) * b.step * at_most_one(b.scale_step) * at_most_one(inner_step_);
  }

  [[nodiscard]] float under_half_a_term(const Line& a, const Line& b) const {
    const double step = step_of(a, b);
    return std::isfinite(step) ? std::nextafter(static_cast<float>(step * lowest_bit(form_.outer) / 2), 0.0F) : 0;
  }

  static double at_least_one(double x) { return std::max(x, 1.0); }
  static double at_most_one(double x) { return std::min(x, 1.0); }

  // In steps of the smallest term, the positive terms and the negative terms each sum to less than 2^accumulator_bits.
  // Then so does any partial sum, in any order, and none is rounded.
  [[nodiscard]] bool fits_accumulator(const Line& a, const Line& b, const Sums& sums) const {
    double step = kInfinity;
    double finest = kInfinity;
    double positive = 0;
    double negative = 0;
    if (sums.size != 0) {
      if (!a.is_kept_exactly || !b.is_kept_exactly) return false;
      const bool raised = a.has_subnormals || b.has_subnormals;
      const bool lone = std::min(a.terms, b.terms) * a.parts * b.parts == 1 && !raised;
      step = (lone ? lowest_bit(sums.size) : a.step * a.scale_step * b.step * b.scale_step) * inner_step_;
      finest = finest_step(a, b);
      const double size = std::abs(form_.inner) * sums.size;
      positive = raised ? size : (size + form_.inner * sums.value) / 2;
      negative = raised ? size : (size - form_.inner * sums.value) / 2;
    }
    for (const Addend& addend : addends_) {
      if (addend.value == 0) continue;
      if (addend.may_flush) return false;
      step = std::min(step, lowest_bit(addend.value));
      finest = std::min({finest, lowest_bit(addend.value), lowest_bit(addend.element)});
      (addend.value > 0 ? positive : negative) += std::abs(addend.value);
    }
    return std::max(positive, negative) < exact_steps_ * step &&
           finest * at_most_one(lowest_bit(form_.outer)) >= range_min_;
  }

  const AffineForm& form_;
  const Numerics& numerics_;
  const Format& output_;
  double range_max_;
  double range_min_;
  bool aims_exact_;
  bool folds_;
  double operand_rounding_;
  // Of all that a kernel may do by dividing. No sum that is rescaled has fewer bits than f16, and a quick division
  // may be off by two of f32's last places.
  double division_rounding_;
  double inner_step_;
  double exact_steps_;  // That the accumulator holds, less what the outer factor's mantissa takes of them.
  OutputRounding rounding_;
  int epilogue_steps_;
  std::vector<double> flush_addend_below_;
  std::vector<Addend> addends_;  // Of the output in hand.
};

}  // namespace tilefuzz
