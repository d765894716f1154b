// The reference product, in double precision. Eigen stays behind this header.
#pragma once

#include <span>
#include <vector>

#include "reference/problem.h"

namespace tilefuzz {

// `a` and `b` are laid out as Factor::values. The result is [batch][m][n].
std::vector<double> multiply(const Problem& problem, std::span<const double> a, std::span<const double> b);

}  // namespace tilefuzz
