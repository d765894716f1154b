// The reference product. Eigen stays behind this header.
#pragma once

#include <span>
#include <vector>

#include "reference/problem/operands.h"

namespace tilefuzz {

// A x B for every member of the batch and every group, as [batch][m][n]. Both are laid out as Factor::values.
std::vector<double> multiply(const Problem& problem, std::span<const double> a, std::span<const double> b);

// The same, of the operands under their scales. `Real` is double, or float where that is known to round nothing.
template <class Real>
std::vector<double> product_in(const Problem& problem, const Operands& x);

}  // namespace tilefuzz
