// The table of tensors, as a target sees it through the ABI.
#pragma once

#include <tilefuzz/abi.h>

#include <string>

#include "harness/space/space.h"
#include "reference/problem/tensors.h"

namespace tilefuzz {

// A target that asks for this text gets the names of its tensors, between commas. No expression can be written so.
constexpr std::string_view kTensorNamesQuery = "@tensors";
std::string tensor_names(const Space& space);
// Those of optional keys count only where the target has the key.
bool has_tensor(const Space& space, Role role);

// Throws BadInput.
Role role_named(const std::string& name);

// All but its addresses. A tensor that is stored in another is described by that one's layout, not its own.
tf_tensor describe(const TensorLayout& layout);

// The tensors as a target will see them, with no memory behind their addresses.
ByRole<tf_tensor> describe_tensors(const Problem& problem, int64_t alignment);

}  // namespace tilefuzz
