#include "emulator/memory.h"

#include <fmt/format.h>

#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

Check check_for(Access access) { return access == Access::read ? Check::stray_read : Check::stray_write; }

std::string explain_stray(Access access, std::string_view where) {
  return fmt::format("No bound or mask keeps this {} from reaching {}.", access == Access::read ? "load" : "store",
                     where);
}

}  // namespace

void Memory::map(Buffer buffer) {
  const uint64_t region = region_of(buffer.address);
  regions_.at(region) = std::move(buffer);
}

const Memory::Buffer* Memory::find(uint64_t address) const {
  const uint64_t region = region_of(address);
  return region < kRegions && !regions_[region].name.empty() ? &regions_[region] : nullptr;
}

bool Memory::allows(uint64_t address, uint64_t bytes, Access access) const {
  const Buffer& buffer = buffer_at(address);
  const uint64_t offset = address - buffer.address;
  return offset < buffer.size && bytes <= buffer.size - offset && (access == Access::read || buffer.writable);
}

std::string Memory::describe(uint64_t address, uint64_t bytes, Access access) const {
  const std::string action = fmt::format("{} {} bytes", access == Access::read ? "reads" : "writes", bytes);
  const Buffer* buffer = find(address);
  if (buffer == nullptr) return fmt::format("{} at {:#x}, which is in no buffer", action, address);
  const bool is_inside = allows(address, bytes, Access::read);
  return fmt::format("{} at offset {} of {}, which {}", action, static_cast<int64_t>(address - buffer->address),
                     buffer->name, is_inside ? "is an input" : fmt::format("has {} bytes", buffer->size));
}

void Memory::report_stray(uint64_t address, uint64_t bytes, Access access, int lane) {
  const Buffer* buffer = find(address);
  const std::string_view name = buffer != nullptr ? std::string_view(buffer->name) : "no buffer";
  reports.add(check_for(access), name, Reports::kNoInstruction, [&](Report& report) {
    report.what = name_lane(lane, "the wave") + " " + describe(address, bytes, access);
    if (buffer == nullptr) {
      report.why = "The address is far from every buffer, as when a pointer is null or an offset has overflowed.";
      return;
    }
    report.offset = static_cast<int64_t>(address - buffer->address);
    if (allows(address, bytes, Access::read)) {
      report.why = fmt::format("This store's address lies in {}, which a kernel may only read.", name);
    } else {
      report.why = explain_stray(access, fmt::format("{} {}", report.offset < 0 ? "before" : "past the end of", name));
    }
  });
}

const std::byte* Memory::read_stray(uint64_t address, uint64_t bytes, int lane) {
  const Buffer& buffer = buffer_at(address);
  report_stray(address, bytes, Access::read, lane);
  std::byte* result = reports.poison();
  for (uint64_t i = 0; i < bytes; ++i) {
    if (allows(address + i, 1, Access::read)) result[i] = buffer.data[address + i - buffer.address];
  }
  return result;
}

void Memory::write_stray(uint64_t address, std::span<const std::byte> bytes, int lane) {
  report_stray(address, bytes.size(), Access::write, lane);
  const Buffer& buffer = buffer_at(address);
  for (uint64_t i = 0; i < bytes.size(); ++i) {
    if (allows(address + i, 1, Access::write)) buffer.data[address + i - buffer.address] = bytes[i];
  }
}

std::byte* Memory::for_host(uint64_t address, uint64_t bytes, Access access) const {
  if (!allows(address, bytes, access))
    throw Stop(Stop::Reason::out_of_bounds, "the host " + describe(address, bytes, access));
  const Buffer& buffer = buffer_at(address);
  return buffer.data + (address - buffer.address);
}

void report_stray(Reports& reports, Access access, std::string_view memory, const std::function<std::string()>& what) {
  reports.add(check_for(access), memory, Reports::kNoInstruction, [&](Report& report) {
    report.what = what();
    report.why = explain_stray(access, fmt::format("outside the {} that the kernel has", memory));
  });
}

}  // namespace tilefuzz::emu
