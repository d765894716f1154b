// The reference product. Eigen stays behind this header.
#pragma once

#include <span>
#include <vector>

#include "reference/problem/operands.h"

namespace tilefuzz {

// A x B for every segment, as [row][n], and zero in other rows. Both are laid out as Factor::values.
std::vector<double> multiply(const Problem& problem, std::span<const Segment> segments, std::span<const double> a,
                             std::span<const double> b);

// For each sum, the most that it may be off, where each operand's values may be off by their `errors`. Those may be
// empty, and so is the result if both are.
struct Sizes {
  std::span<const double> sizes;
  std::span<const double> errors;
};
std::vector<double> multiply_errors(const Problem& problem, std::span<const Segment> segments, const Sizes& a,
                                    const Sizes& b);

// The product of a plain problem's operands under their scales. `Real` is double, or float where that is known to round
// nothing.
template <class Real>
std::vector<double> product_in(const Problem& problem, const Operands& x);

}  // namespace tilefuzz
