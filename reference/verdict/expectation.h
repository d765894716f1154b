// What a correct kernel may return for each output. It is derived from the inputs themselves and the target's
// numerics, never from what an encoding meant to achieve. docs/verdict.md gives the argument.
#pragma once

#include <variant>
#include <vector>

#include "reference/problem/epilogue.h"
#include "reference/problem/numerics.h"

namespace tilefuzz {

struct Expected {
  double value;  // The reference.
  double low;    // Any result outside [low, high] proves the kernel wrong.
  double high;
  bool proven;      // Every partial sum, in any order, is exact: only the last rounding is free.
  bool aims_exact;  // Not proven, yet exact sums would give `value`: any other result calls for slices of K.
  bool may_be_nan;
  bool is_untouched = false;  // The output starts as `value`, and must not be written.
  float slack = 0;  // Where sums or later stages are not exact, a result this near the reference counts as equal to it.

  static Expected exactly(double value) {
    return {.value = value, .low = value, .high = value, .proven = true, .aims_exact = false, .may_be_nan = false};
  }
  [[nodiscard]] bool admits(double result) const {
    return std::isnan(result) ? may_be_nan : low <= result && result <= high;
  }
};

// Of all the problem's outputs, one after the other.
std::vector<Expected> expect(const Problem& problem, const Operands& x, const Numerics& numerics);

// Where one proof covers every output, and each has just one right value, only those values are given. That is much
// the quicker, and `expect` would say the same of each. For a kernel that may divide, it would admit more.
using Expectation = std::variant<std::vector<double>, std::vector<Expected>>;
Expectation expect_briefly(const Problem& problem, const Operands& x, const Numerics& numerics);

}  // namespace tilefuzz
