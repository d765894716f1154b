// The host's copy of a tensor that is made on the device. Most targets never read it, so it is only a range of
// addresses until one does: each piece is made as it is first touched.
#pragma once

#include <cstddef>
#include <span>

#include "reference/inputs/v2/bytes.h"
#include "reference/problem/tensors.h"

namespace tilefuzz {

// It lasts until the next copy of that role, of this process.
std::span<const std::byte> lazy_host_copy(Role role, const v2::Recipe& recipe, const v2::Tensor& tensor);

// Whether the latest of that role has been read.
bool was_host_copy_read(Role role);

}  // namespace tilefuzz
