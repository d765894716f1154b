#include "emulator/amdgpu/wave.h"

#include <fmt/format.h>

#include "emulator/stop.h"

namespace tilefuzz::emu {

const std::byte* Lds::probe_read(Group& group, u32 address, u32 bytes, int lane) {
  static const std::array<std::byte, 16> kZeros{};
  if (u64{address} + bytes > group.lds.size()) return kZeros.data();
  if (group.probe != nullptr) {
    group.used_lds.use(*group.probe, group.lds, address, bytes,
                       [&](i64 offset) { return fmt::format("lane {} reads offset {} of LDS", lane, offset); });
  }
  return u64{address} + bytes > group.lds_bytes ? group.lds.data() + address : nullptr;
}

bool Lds::probe_write(Group& group, u32 address, u32 bytes, int lane) {
  if (u64{address} + bytes > group.lds_bytes) {
    report_stray(group.memory.reports, Access::write, "LDS", [&] {
      return fmt::format("lane {} writes {} bytes at offset {} of LDS, which has {} bytes", lane, bytes,
                         static_cast<i32>(address), group.lds_bytes);
    });
    return false;
  }
  if (group.probe != nullptr) group.used_lds.mark(address, bytes);
  return true;
}

std::byte* Wave::scratch_at(u32 address, u32 bytes, Access access, int lane) {
  const size_t size = scratch.size() / lanes();
  if (u64{address} + bytes > size) {
    report_stray(group->memory.reports, access, "scratch", [&] {
      return fmt::format("lane {} reaches {} bytes at offset {} of its scratch, which has {} bytes", lane, bytes,
                         static_cast<i32>(address), size);
    });
    return group->memory.reports.poison();
  }
  if (group->probe != nullptr) {
    used_scratch.use(*group->probe, scratch, lane * size + address, bytes,
                     [&](i64) { return fmt::format("lane {} reads offset {} of its scratch", lane, address); });
  }
  return scratch.data() + lane * size + address;
}

void Wave::drain_stores() {
  has_stores_in_flight = false;
  group->global.fence(group->actor, features.has(Feature::l2_write_back) ? Fence::drain : Fence::release);
}

}  // namespace tilefuzz::emu
