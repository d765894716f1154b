// What can be said of outputs that are wrong, whether the host or the GPU checked them.
#pragma once

#include "harness/model/result.h"
#include "reference/verdict/verdict.h"

namespace tilefuzz {

inline bool is_same_value(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

WrongValues classify_wrong_values(std::span<const Expected> expected, std::span<const double> seen);

// A line for each.
std::string describe_wrong(const Problem& problem, std::span<const WrongOutput> examples);

// What a slice did to the inputs, as a clause after a comma.
std::string describe_slice(Role sliced, bool keeps_some, int64_t terms, int64_t first_k);

// Of a case whose suspect outputs no slice has proven wrong.
Result unsettled();

}  // namespace tilefuzz
