// Internal to reference/.
#pragma once

#include "reference/verdict/expectation.h"

namespace tilefuzz {

// `expect`, for a problem that is not plain.
std::vector<Expected> expect_fused(const Problem& problem, const Operands& x, const Numerics& numerics);

}  // namespace tilefuzz
