// The kernels that make a large case's inputs on the GPU, and check it there.
#pragma once

#include "harness/compile/builder.h"

namespace tilefuzz {

// Throws as `compile` does.
std::shared_ptr<const Built> build_check_kernels(const std::string& arch, const Cancel& cancel);

// reference/inputs/v2/bytes.h with what it includes, for a reproducer.
std::string recipe_source();

}  // namespace tilefuzz
