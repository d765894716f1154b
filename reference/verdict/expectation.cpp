#include "reference/verdict/expectation.h"

#include "base/vectorised.h"
#include "reference/verdict/product.h"
#include "reference/verdict/survey.h"

namespace tilefuzz {
namespace {

// The sums of one output's terms, before the epilogue.
struct Sums {
  double value;
  double size;
  double flushable;
};

class Judge {
 public:
  Judge(const Problem& problem, const Operands& x, const Numerics& numerics, const Survey& a, const Survey& b)
      : problem_(problem),
        numerics_(numerics),
        output_(format_of(problem.d.type)),
        range_max_(format_of(numerics.range).max),
        range_min_(format_of(numerics.range).min_normal()),
        d_scale_(x.d_scale),
        aims_exact_(!x.k_order.empty()),
        folds_((x.a.scaled() || x.b.scaled()) && numerics.folds_scales),
        operand_rounding_(a.rounding + b.rounding + a.rounding * b.rounding),
        alpha_step_(problem.alpha == 0 ? 1 : lowest_bit(problem.alpha)),
        window_(power_of_two(numerics.accumulator_bits) * lowest_bit(x.d_scale) / x.d_scale),
        flush_c_below_(flush_limit(problem.c.type)),
        flush_bias_below_(flush_limit(problem.bias_type)),
        flush_output_below_(flush_limit(problem.d.type)),
        epilogue_steps_(static_cast<int>(x.a.scaled()) + static_cast<int>(x.b.scaled()) +
                        static_cast<int>(problem.alpha != 1) + 2 * static_cast<int>(problem.beta != 0) +
                        static_cast<int>(!x.bias.empty()) + static_cast<int>(problem.d_scale)) {}

  [[nodiscard]] Expected expect(const Line& a, const Line& b, const Sums& sums, double c, double bias) const {
    const double alpha = std::abs(problem_.alpha);
    const double beta_c = problem_.beta * c;
    const double value = d_scale_ * (problem_.alpha * sums.value + beta_c + bias);
    const bool aims_exact = aims_exact_ && is_exact_in(output_, value);

    const double terms = static_cast<double>(std::min(a.terms, b.terms));
    const double relative =
        (3 * terms + 2 * epilogue_steps_) * power_of_two(1 - numerics_.accumulator_bits) + operand_rounding_;
    const auto [most_gain, peak, safe] =
        reach_of(a, b, sums.size, std::max(std::abs(c), std::abs(beta_c)) + std::abs(bias));

    if (numerics_.exact_sums && safe && peak <= range_max_ && fits_window(a, b, sums, c, bias)) {
      return rounded(
          {.value = value, .low = value, .high = value, .proven = true, .aims_exact = false, .may_be_nan = false});
    }
    const float slack = numerics_.exact_sums ? 0 : under_half_a_term(a, b, beta_c, bias);
    if (!safe || peak * (1 + relative) > range_max_) {
      return {.value = value,
              .low = -kInfinity,
              .high = kInfinity,
              .proven = false,
              .aims_exact = aims_exact,
              .may_be_nan = true,
              .slack = slack};
    }
    const double size = alpha * sums.size + std::abs(beta_c) + std::abs(bias);
    const double flushed = alpha * sums.flushable + (std::abs(c) < flush_c_below_ ? std::abs(beta_c) : 0) +
                           (std::abs(bias) < flush_bias_below_ ? std::abs(bias) : 0);
    // Each product and each sum may also underflow, before the scales enlarge what it lost.
    const double underflow = (2 * terms + epilogue_steps_) * range_min_ * most_gain;
    const double bound = d_scale_ * (relative * size + flushed) + underflow;
    return rounded({.value = value,
                    .low = value - bound,
                    .high = value + bound,
                    .proven = false,
                    .aims_exact = aims_exact,
                    .may_be_nan = false,
                    .slack = slack});
  }

  // Whether every output is proven whose lines are no worse than these, whose terms' sizes sum to at most `size`, and
  // whose C and bias are as the two ranges say. Each test is that of `expect`, at its worst.
  [[nodiscard]] bool proves_all(const Line& a, const Line& b, double size, const Block& c, const Block& bias) const {
    if (!numerics_.exact_sums || !a.is_kept_exactly || !b.is_kept_exactly) return false;
    if (c.smallest < flush_c_below_ || bias.smallest < flush_bias_below_) return false;
    const double beta = std::abs(problem_.beta);
    const Reach reach = reach_of(a, b, size, std::max(beta, 1.0) * c.largest + bias.largest);
    const double addend_step = std::min(beta == 0 ? kInfinity : lowest_bit(beta) * c.step, bias.step);
    const double step = std::min(a.step * a.scale_step * b.step * b.scale_step * alpha_step_, addend_step);
    const double finest = std::min({finest_step(a, b), addend_step, c.step});
    return reach.safe && reach.peak <= range_max_ &&
           std::abs(problem_.alpha) * size + beta * c.largest + bias.largest < window_ * step &&
           finest * at_most_one(lowest_bit(d_scale_)) >= range_min_;
  }

  // Whether `rounded` would leave each of these as it is.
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

  // Scales may be applied in any order, so each counts only where it makes matters worse.
  [[nodiscard]] Reach reach_of(const Line& a, const Line& b, double size, double addends) const {
    const double alpha = std::abs(problem_.alpha);
    const double most_gain =
        at_least_one(a.largest_scale) * at_least_one(b.largest_scale) * at_least_one(alpha) * at_least_one(d_scale_);
    const double least_scale = at_most_one(a.smallest_scale) * at_most_one(b.smallest_scale);
    const double least_gain = least_scale * (alpha == 0 ? 1 : at_most_one(alpha)) * at_most_one(d_scale_);
    const bool scales_in_range = folds_ ? most_gain <= kFoldRange.max && least_gain >= kFoldRange.min_normal()
                                        : most_gain < 0x1p127 && least_gain > 0x1p-126;
    return {.most_gain = most_gain,
            .peak = (size / least_scale * at_least_one(alpha) + addends) * at_least_one(d_scale_),
            .safe = scales_in_range && !a.may_overflow && !b.may_overflow};
  }

  // The smallest step that a partial sum can have, under some of its scales.
  [[nodiscard]] double finest_step(const Line& a, const Line& b) const {
    return a.step * at_most_one(a.scale_step) * b.step * at_most_one(b.scale_step) * at_most_one(alpha_step_);
  }

  [[nodiscard]] float under_half_a_term(const Line& a, const Line& b, double beta_c, double bias) const {
    double step = a.step * a.scale_step * b.step * b.scale_step * alpha_step_;
    for (const double addend : {beta_c, bias}) {
      if (addend != 0) step = std::min(step, lowest_bit(addend));
    }
    return std::isfinite(step) ? std::nextafter(static_cast<float>(step * lowest_bit(d_scale_) / 2), 0.0F) : 0;
  }

  static double at_least_one(double x) { return std::max(x, 1.0); }
  static double at_most_one(double x) { return std::min(x, 1.0); }

  [[nodiscard]] double flush_limit(Type type) const {
    const Format& format = format_of(type);
    return !format.is_integer() && may_flush(format, numerics_) ? format.min_normal() : 0;
  }

  // In steps of the smallest term, the positive terms and the negative terms each sum to less than 2^window.
  // Then so does any partial sum, in any order, and none is rounded.
  [[nodiscard]] bool fits_window(const Line& a, const Line& b, const Sums& sums, double c, double bias) const {
    double step = kInfinity;
    double finest = kInfinity;
    double positive = 0;
    double negative = 0;
    if (sums.size != 0) {
      if (!a.is_kept_exactly || !b.is_kept_exactly) return false;
      const bool raised = a.has_subnormals || b.has_subnormals;
      const bool lone = std::min(a.terms, b.terms) == 1 && !raised;
      step = (lone ? lowest_bit(sums.size) : a.step * a.scale_step * b.step * b.scale_step) * alpha_step_;
      finest = finest_step(a, b);
      const double size = std::abs(problem_.alpha) * sums.size;
      positive = raised ? size : (size + problem_.alpha * sums.value) / 2;
      negative = raised ? size : (size - problem_.alpha * sums.value) / 2;
    }
    if (problem_.beta != 0 && c != 0 && std::abs(c) < flush_c_below_) return false;
    if (bias != 0 && std::abs(bias) < flush_bias_below_) return false;
    for (const double addend : {problem_.beta * c, bias}) {
      if (addend == 0) continue;
      step = std::min(step, lowest_bit(addend));
      finest = std::min(finest, lowest_bit(addend));
      (addend > 0 ? positive : negative) += std::abs(addend);
    }
    if (problem_.beta != 0 && c != 0) finest = std::min(finest, lowest_bit(c));
    return std::max(positive, negative) < window_ * step && finest * at_most_one(lowest_bit(d_scale_)) >= range_min_;
  }

  // Widens the interval by what the conversion to d_type may do.
  [[nodiscard, gnu::always_inline]] Expected rounded(Expected e) const {
    const bool nearest = numerics_.rounds_to_nearest;
    if (e.low > 0 && e.low < flush_output_below_) e.low = 0;
    if (e.high < 0 && e.high > -flush_output_below_) e.high = 0;
    e.low = round_to(output_, e.low, nearest ? Rounding::nearest_even : Rounding::down);
    e.high = round_to(output_, e.high, nearest ? Rounding::nearest_even : Rounding::up);
    const bool above = e.high > output_.max;
    const bool below = e.low < output_.lowest();
    if (!above && !below) return e;

    if (output_.is_integer() && numerics_.overflow != Overflow::saturate) {  // It may wrap to anything.
      e.low = -kInfinity;
      e.high = kInfinity;
      return e;
    }
    if (numerics_.overflow != Overflow::infinity || !output_.has_nan()) {
      e.low = std::clamp(e.low, output_.lowest(), output_.max);
      e.high = std::clamp(e.high, output_.lowest(), output_.max);
    }
    if (numerics_.overflow != Overflow::saturate) {
      if (above) e.high = kInfinity;
      if (below) e.low = -kInfinity;
      e.may_be_nan = numerics_.overflow == Overflow::any || output_.specials != Specials::ieee;
    }
    return e;
  }

  const Problem& problem_;
  const Numerics& numerics_;
  const Format& output_;
  double range_max_;
  double range_min_;
  double d_scale_;
  bool aims_exact_;
  bool folds_;
  double operand_rounding_;
  double alpha_step_;
  double window_;  // Less what d_scale's mantissa takes of it.
  double flush_c_below_;
  double flush_bias_below_;
  double flush_output_below_;
  int epilogue_steps_;
};

// For each output, the size of its terms, and of those that vanish if an operand is flushed, where any can be.
std::pair<std::vector<double>, std::vector<double>> sum_sizes(const Problem& problem, const Operands& x,
                                                              const Survey& a, const Survey& b) {
  const std::vector<double> a_sizes = scaled_sizes(x.a);
  const std::vector<double> b_sizes = scaled_sizes(x.b);
  std::vector<double> flushable;
  if (!a.flushable.empty()) flushable = multiply(problem, a.flushable, b_sizes);
  if (!b.flushable.empty()) {
    const std::vector<double> more = multiply(problem, a_sizes, b.flushable);
    flushable.resize(more.size());
    for (size_t i = 0; i < more.size(); ++i) flushable[i] += more[i];
  }
  return {multiply(problem, a_sizes, b_sizes), std::move(flushable)};
}

// Whether f32 holds every scaled value, every product and every partial sum, so that it gives just what f64 would.
bool is_exact_in_f32(const Line& a, const Line& b, double size) {
  const double a_step = a.step * a.scale_step;
  const double b_step = b.step * b.scale_step;
  return std::min(a_step, b_step) >= 0x1p-40 && std::max(a_step, b_step) <= 0x1p40 && size < 0x1p24 * a_step * b_step;
}

std::vector<Expected> expect_each(const Problem& problem, const Operands& x, const Numerics& numerics,
                                  std::span<const double> values) {
  const Survey a = survey(x.a, numerics, std::abs(problem.alpha), Detail::each_line);
  const Survey b = survey(x.b, numerics, std::abs(problem.alpha), Detail::each_line);
  const Judge judge(problem, x, numerics, a, b);
  const auto [sizes, flushable] = sum_sizes(problem, x, a, b);
  std::vector<Expected> expected;
  expected.reserve(values.size());
  for (const Segment& segment : segments_of(problem)) {
    for (int64_t row = segment.first_row; row < segment.first_row + segment.rows; ++row) {
      const int64_t m = row % problem.m;
      for (int64_t n = 0; n < problem.n; ++n) {
        const size_t i = expected.size();
        const Sums sums{.value = values[i], .size = sizes[i], .flushable = flushable.empty() ? 0 : flushable[i]};
        const double c = x.c.empty() || problem.beta == 0 ? 0 : x.c[i];
        const double bias = x.bias.empty() ? 0 : x.bias[problem.bias == Bias::row ? m : n];
        expected.push_back(judge.expect(a.lines[row], b.lines[segment.b_matrix * problem.n + n], sums, c, bias));
      }
    }
  }
  return expected;
}

std::vector<double> add_epilogue(const Problem& problem, const Operands& x, std::vector<double> sums) {
  if (problem.alpha == 1 && problem.beta == 0 && x.bias.empty() && x.d_scale == 1) return sums;
  const std::vector<double> zeros(problem.n);
  for (int64_t row = 0; row < problem.batch * problem.m; ++row) {
    double* line = sums.data() + row * problem.n;
    const double* c = x.c.empty() || problem.beta == 0 ? zeros.data() : x.c.data() + row * problem.n;
    const double* column_bias = problem.bias == Bias::col ? x.bias.data() : zeros.data();
    const double row_bias = problem.bias == Bias::row ? x.bias[row % problem.m] : 0;
    const auto [alpha, beta, d_scale] = std::array{problem.alpha, problem.beta, x.d_scale};
    for (int64_t n = 0; n < problem.n; ++n)
      line[n] = d_scale * (alpha * line[n] + beta * c[n] + (column_bias[n] + row_bias));
  }
  return sums;
}

}  // namespace

std::vector<Expected> expect(const Problem& problem, const Operands& x, const Numerics& numerics) {
  return expect_each(problem, x, numerics, product_in<double>(problem, x));
}

Expectation expect_briefly(const Problem& problem, const Operands& x, const Numerics& numerics) {
  const Survey a = survey(x.a, numerics, std::abs(problem.alpha), Detail::worst_line);
  const Survey b = survey(x.b, numerics, std::abs(problem.alpha), Detail::worst_line);
  const Line row = worst_of(a.lines);
  const Line column = worst_of(b.lines);
  const double size = std::min(row.total_size * column.largest_size, row.largest_size * column.total_size);
  const auto product = is_exact_in_f32(row, column, size) ? product_in<float> : product_in<double>;
  const Judge judge(problem, x, numerics, a, b);
  if (judge.proves_all(row, column, size, survey_block(problem.beta == 0 ? std::span<const double>() : x.c),
                       survey_block(x.bias))) {
    std::vector<double> outputs = add_epilogue(problem, x, product(problem, x));
    if (vectorised([&] { return judge.keeps(outputs); })) return outputs;
  }
  return expect_each(problem, x, numerics, product(problem, x));
}

}  // namespace tilefuzz
