#include "harness/device/guarded_buffer.h"

#include <fmt/format.h>

namespace tilefuzz {

Result GuardedBuffer::stray_write(int64_t offset) const {
  const bool inside = offset >= 0 && static_cast<uint64_t>(offset) < size();
  return Result::failure(Kind::out_of_bounds,
                         fmt::format("the kernel wrote at offset {} of {}, which {}", offset, name,
                                     inside ? "is an input" : fmt::format("has {} bytes", size())));
}

}  // namespace tilefuzz
