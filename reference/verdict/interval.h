// Interval arithmetic for the stages after a sum. Internal to reference/.
#pragma once

#include "reference/problem/activation.h"
#include "reference/verdict/survey.h"

namespace tilefuzz {

// One that is not bounded holds NaN too.
struct Interval {
  double low = 0;
  double high = 0;

  static Interval point(double x) { return {.low = x, .high = x}; }
  static Interval anything() { return {.low = -kInfinity, .high = kInfinity}; }

  [[nodiscard]] bool is_point() const { return low == high; }
  [[nodiscard]] bool is_bounded() const { return std::isfinite(low) && std::isfinite(high); }
  [[nodiscard]] double largest_size() const { return std::max(-low, high); }
  [[nodiscard]] double smallest_size() const { return std::max({low, -high, 0.0}); }
  [[nodiscard]] Interval widened(double error) const { return {.low = low - error, .high = high + error}; }
  [[nodiscard]] Interval clamped(double least, double most) const {
    if (!is_bounded()) return anything();
    return {.low = std::clamp(low, least, most), .high = std::clamp(high, least, most)};
  }
};

inline Interval operator*(Interval x, Interval y) {
  if (!x.is_bounded() || !y.is_bounded()) return Interval::anything();
  const auto [low, high] = std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return {.low = low + 0.0, .high = high + 0.0};  // Adding 0 takes the sign off a zero.
}

// All that a kernel may make of each operation, where it keeps so many bits, within a range.
class Arithmetic {
 public:
  constexpr Arithmetic(int bits, double least, double most) : bits_(bits), least_(least), most_(most) {}

  // After so many roundings. A number that the bits hold comes through them all.
  [[nodiscard]] Interval rounded(Interval x, int roundings = 1) const {
    if (!x.is_bounded()) return Interval::anything();
    const double size = x.largest_size();
    const bool is_normal = size == 0 || (size >= least_ && size <= most_);
    if (x.is_point() && significant_bits(x.low) <= bits_ && is_normal) return x;
    return with_error(x, roundings * ulp() * size);
  }

  // Factors may be taken in any order, so the rounding of an earlier product counts again.
  [[nodiscard]] Interval product(Interval x, Interval y) const { return rounded(x * y, 2); }

  // In any order.
  [[nodiscard]] Interval sum(std::span<const Interval> terms) const {
    Interval total;
    double size = 0;
    double step = kInfinity;
    for (const Interval& term : terms) {
      if (!term.is_bounded()) return Interval::anything();
      total = {.low = total.low + term.low, .high = total.high + term.high};
      size += term.largest_size();
      if (term.largest_size() != 0) step = std::min(step, term.is_point() ? lowest_bit(term.low) : 0);
    }
    if (size > most_) return Interval::anything();
    if (size + total.largest_size() <= 2 * power_of_two(bits_) * step && step >= least_) return total;
    const auto count = static_cast<double>(terms.size());
    return with_error(total, count * (ulp() * size + least_));
  }

  // An approximated function is x times a factor from 0 to 1, and that factor may be off by two units in the last
  // place.
  [[nodiscard]] Interval apply(Function function, Interval x) const {
    if (!x.is_bounded()) return Interval::anything();
    const FunctionInfo& f = info_of(function);
    const auto [low, high] = std::minmax({f.value(x.low), f.value(x.high)});
    if (!f.is_approximated())
      return function == Function::relu2 ? rounded({.low = low, .high = high}) : Interval{low, high};
    if (x.largest_size() == 0) return {};
    const bool holds_lowest = x.low < f.lowest_at && f.lowest_at < x.high;
    const Interval exact{.low = holds_lowest ? f.value(f.lowest_at) : low, .high = high};
    return rounded(exact.widened(2 * ulp() * x.largest_size()));
  }

  [[nodiscard]] double ulp() const { return power_of_two(1 - bits_); }

 private:
  [[nodiscard]] Interval with_error(Interval x, double error) const {
    const Interval wide = x.widened(error + (x.smallest_size() < least_ + error ? least_ : 0));
    return wide.largest_size() > most_ ? Interval::anything() : wide;
  }

  int bits_;
  double least_;  // Anything smaller may be flushed.
  double most_;
};

}  // namespace tilefuzz
