#include "reference/verdict/fused_expectation.h"

#include "reference/verdict/decoded_survey.h"
#include "reference/verdict/fused_stages.h"
#include "reference/verdict/product.h"
#include "reference/verdict/prover.h"

namespace tilefuzz {
namespace {

// What rows that must stay untouched start as. Every type holds it, and few sums of small integers are as near zero.
double untouched_value(const Problem& problem, const Numerics& numerics) {
  if (numerics.needs_zeroed_output) return 0;
  return format_of(problem.d.type).is_integer() ? -5 : -1.5;
}

class FusedProof {
 public:
  FusedProof(const Problem& problem, const Operands& x, const Numerics& numerics)
      : p_(problem),
        x_(x),
        numerics_(numerics),
        form_(epilogue_of(problem), problem, x),
        a_(survey_decoded(problem, x, kA, numerics)),
        b_(survey_decoded(problem, x, kB, numerics)),
        has_exact_sums_(numerics.exact_sums && numerics.divisions(problem) == 0) {}

  std::vector<Expected> run() {
    std::vector<Bounds> sums = bound_sums();
    const std::vector<double> specials = sum_specials();
    for (size_t i = 0; i < specials.size(); ++i) {
      if (!std::isfinite(specials[i])) sums[i].proof = sums[i].aim = Interval::anything();
    }
    const FusedOutputs outputs = apply_fused_stages(p_, x_, numerics_, std::move(sums));
    std::vector<Expected> expected;
    expected.reserve(outputs.d.size() + outputs.out_scale.size());
    append(expected, outputs.d, p_.d.type);
    append(expected, outputs.out_scale, p_.out_scale.type);
    require_specials(expected, specials);
    settle_unused_rows(expected);
    return expected;
  }

 private:
  [[nodiscard]] std::vector<Bounds> bound_sums() const {
    const std::vector<double> values = multiply(p_, x_.segments, a_.values, b_.values);
    const std::vector<double> sizes = multiply(p_, x_.segments, a_.sizes, b_.sizes);
    const std::vector<double> errors =
        multiply_errors(p_, x_.segments, {a_.sizes, a_.flushable}, {b_.sizes, b_.flushable});
    Prover prover(p_, form_, p_.d.type, x_, numerics_, a_, b_);
    std::vector<Bounds> all(values.size());
    for (const Segment& s : x_.segments) {
      for (int64_t i = s.first_row * p_.n; i < (s.first_row + s.rows) * p_.n; ++i) {
        const int64_t row = i / p_.n;
        const int64_t col = i - row * p_.n;
        const int64_t a = s.first_a_line + row - s.first_row;
        const int64_t b = s.b_matrix * p_.n + col;
        const Sums sums{.value = values[i], .size = sizes[i], .flushable = errors.empty() ? 0 : errors[i]};
        const Expected e = prover.before_rounding(a_.lines[a], b_.lines[b], sums, row, col);
        const Interval proof{.low = e.low, .high = e.high};
        const std::optional<double> slack = slack_of(a_.aims[a], b_.aims[b], prover.addends());
        all[i] = {.value = e.value,
                  .proof = proof,
                  .aim = slack ? Interval::point(e.value).widened(*slack).clamped(e.low, e.high) : proof,
                  .size = std::abs(form_.inner) * sizes[i],
                  .step = prover.step_of(a_.lines[a], b_.lines[b])};
      }
    }
    return all;
  }

  // How far a sum that lost no term should be from the reference. Nothing where the inputs do not aim at exact sums.
  [[nodiscard]] std::optional<double> slack_of(const DecodedSurvey::Aim& a, const DecodedSurvey::Aim& b,
                                               std::span<const Addend> addends) const {
    if (x_.k_order.empty() || a.is_too_fine || b.is_too_fine) return std::nullopt;
    if (has_exact_sums_ && !a.is_inexact && !b.is_inexact) return 0;
    double smallest = form_.inner == 0 ? kInfinity : a.smallest * b.smallest * std::abs(form_.inner);
    for (const Addend& addend : addends) {
      if (addend.value != 0) smallest = std::min(smallest, std::abs(addend.value));
    }
    return std::isfinite(smallest) ? form_.outer * smallest / (a.is_inexact || b.is_inexact ? 4 : 16) : 0;
  }

  // The sums as IEEE 754 has them. Empty where every operand is finite.
  [[nodiscard]] std::vector<double> sum_specials() const {
    if (a_.with_specials.empty() && b_.with_specials.empty()) return {};
    const auto all_of = [](const DecodedSurvey& s) {
      return std::span(s.with_specials.empty() ? s.values : s.with_specials);
    };
    return multiply(p_, x_.segments, all_of(a_), all_of(b_));
  }

  void append(std::vector<Expected>& expected, std::span<const Bounds> outputs, Type type) const {
    const OutputRounding rounding(type, numerics_);
    const auto rounded = [&](double value, Interval x) {
      return rounding(
          {.value = value, .low = x.low, .high = x.high, .proven = x.is_point(), .may_be_nan = !x.is_bounded()});
    };
    for (const Bounds& output : outputs) {
      Expected& e = expected.emplace_back(rounded(output.value, output.proof));
      if (!output.aim.is_bounded() || (output.aim.low == output.proof.low && output.aim.high == output.proof.high))
        continue;
      const Expected aim = rounded(output.value, output.aim);
      const double slack = std::max(e.value - aim.low, aim.high - e.value);
      e.aims_exact = slack < format_of(Type::f32).max && (aim.low > e.low || aim.high < e.high);
      if (e.aims_exact) e.slack = static_cast<float>(round_to(format_of(Type::f32), slack, Rounding::up));
    }
  }

  // Only a linear epilogue is bound to pass them on. Summing a zero point apart, or flushing a factor, may turn an
  // infinity into NaN.
  void require_specials(std::vector<Expected>& expected, std::span<const double> sums) const {
    const Format& output = format_of(p_.d.type);
    if (p_.has_fused_stages() || p_.alpha == 0 || !output.has_nan()) return;
    const bool is_split = p_.a_decoding.zero != Zero::none || p_.b_decoding.zero != Zero::none;
    const bool keeps_infinity = output.specials == Specials::ieee && numerics_.overflow == Overflow::infinity;
    for (size_t i = 0; i < sums.size(); ++i) {
      const double value = p_.alpha * sums[i];
      if (std::isnan(value)) {
        expected[i] = {.value = value, .low = kInfinity, .high = -kInfinity, .proven = true, .may_be_nan = true};
      } else if (std::isinf(value)) {
        const auto [low, high] = std::minmax({value, keeps_infinity ? value : std::copysign(output.max, value)});
        const bool may_be_nan = is_split || x_.k_order.empty() || output.specials != Specials::ieee;
        expected[i] = {.value = value, .low = low, .high = high, .may_be_nan = may_be_nan};
      }
    }
  }

  // Those that are masked, and those of absent experts.
  void settle_unused_rows(std::vector<Expected>& expected) const {
    if (p_.grouping != Grouping::masked && (p_.experts.absent != Absent::untouched || p_.experts.is_summed)) return;
    std::vector<bool> is_used(p_.sum_rows());
    for (const Segment& s : x_.segments) std::fill_n(is_used.begin() + s.first_row, s.rows, true);
    Expected untouched = Expected::exactly(untouched_value(p_, numerics_));
    untouched.is_untouched = true;
    for (int64_t row = 0; row < p_.sum_rows(); ++row) {
      if (!is_used[row]) std::fill_n(expected.begin() + row * p_.d_cols(), p_.d_cols(), untouched);
    }
  }

  const Problem& p_;
  const Operands& x_;
  const Numerics& numerics_;
  AffineForm form_;
  DecodedSurvey a_;
  DecodedSurvey b_;
  bool has_exact_sums_;
};

}  // namespace

std::vector<Expected> expect_fused(const Problem& problem, const Operands& x, const Numerics& numerics) {
  return FusedProof(problem, x, numerics).run();
}

}  // namespace tilefuzz
