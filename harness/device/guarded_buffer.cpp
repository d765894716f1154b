#include "harness/device/guarded_buffer.h"

#include <fmt/format.h>

namespace tilefuzz {

Result GuardedBuffer::stray_write(int64_t offset) const {
  const bool inside = offset >= 0 && static_cast<uint64_t>(offset) < size();
  const std::string within = writable ? "is padding" : "is an input";
  return Result::failure(Kind::out_of_bounds, fmt::format("the kernel wrote at offset {} of {}, which {}", offset, name,
                                                          inside ? within : fmt::format("has {} bytes", size())));
}

}  // namespace tilefuzz
