#include "emulator/memory.h"

#include <fmt/format.h>

#include "emulator/stop.h"

namespace tilefuzz::emu {

void Memory::fail(uint64_t address, uint64_t bytes, Access access, int lane) const {
  const std::string action = fmt::format("{} {} {} bytes",
                                         lane == kHost ? "the host"
                                         : lane < 0    ? "the wave"
                                                       : fmt::format("lane {}", lane),
                                         access == Access::read ? "reads" : "writes", bytes);
  if (region_of(address) >= kRegions || regions_[region_of(address)].name.empty()) {
    throw Stop(Stop::Reason::out_of_bounds, fmt::format("{} at {:#x}, which is in no buffer", action, address));
  }
  const Buffer& buffer = regions_[region_of(address)];
  const uint64_t offset = address - buffer.address;
  const bool inside = offset < buffer.size && bytes <= buffer.size - offset;
  throw Stop(Stop::Reason::out_of_bounds,
             fmt::format("{} at offset {} of {}, which {}", action, static_cast<int64_t>(offset), buffer.name,
                         inside ? "is an input" : fmt::format("has {} bytes", buffer.size)));
}

}  // namespace tilefuzz::emu
