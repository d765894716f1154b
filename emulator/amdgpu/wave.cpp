#include "emulator/amdgpu/wave.h"

#include <fmt/format.h>

#include "emulator/stop.h"

namespace tilefuzz::emu {

std::byte* Wave::beyond_lds(u32 address, u32 bytes, Access access, int lane) const {
  if (access == Access::write) {
    throw Stop(Stop::Reason::out_of_bounds,
               fmt::format("lane {} writes {} bytes at offset {} of LDS, which has {} bytes", lane, bytes,
                           static_cast<i32>(address), lds_bytes));
  }
  static std::array<std::byte, 16> zeros{};
  return u64{address} + bytes <= lds.size() ? lds.data() + address : zeros.data();
}

std::byte* Wave::scratch_at(u32 address, u32 bytes, int lane) {
  const size_t size = scratch.size() / kLanes;
  if (u64{address} + bytes > size) {
    throw Stop(Stop::Reason::out_of_bounds,
               fmt::format("lane {} reaches {} bytes at offset {} of its scratch, which has {} bytes", lane, bytes,
                           static_cast<i32>(address), size));
  }
  return scratch.data() + lane * size + address;
}

}  // namespace tilefuzz::emu
