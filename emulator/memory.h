// Global memory: named buffers with exact bounds, far apart in a 64-bit address space.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <span>
#include <string>
#include "emulator/reports.h"

namespace tilefuzz::emu {

enum class Access : uint8_t { read, write };

class Memory {
 public:
  struct Buffer {
    std::string name;
    uint64_t address = 0;
    uint64_t size = 0;
    std::byte* data = nullptr;  // Not owned. At least kOverhang bytes follow it.
    bool writable = false;
    bool is_scratch = false;  // The host never reads it.
  };

  // Each buffer lies in a region of its own, so that an address names its buffer even when it misses it.
  static constexpr int kRegions = 128;
  static constexpr int kRegionBits = 40;
  static constexpr uint64_t kOverhang = 64;
  // Regions below this belong to a launch: its code, arguments and apertures.
  static constexpr int kFirstFreeRegion = 8;

  static constexpr uint64_t middle_of(int region) { return (uint64_t{2} * region + 1) << (kRegionBits - 1); }
  static constexpr uint64_t region_of(uint64_t address) { return address >> kRegionBits; }

  // Replaces whatever buffer was in the same region.
  void map(Buffer buffer);
  void unmap(int region) { map({.address = middle_of(region)}); }

  [[nodiscard]] const Buffer& buffer_at(uint64_t address) const { return regions_[region_of(address) % kRegions]; }

  // The bytes that lie outside the buffer are reported, and read as poison. A scalar access has lane -1.
  [[nodiscard]] const std::byte* read(uint64_t address, uint64_t bytes, int lane) {
    const Buffer& buffer = buffer_at(address);
    const uint64_t offset = address - buffer.address;
    if (offset >= buffer.size || bytes > buffer.size - offset) [[unlikely]] {
      return read_stray(address, bytes, lane);
    }
    return buffer.data + offset;
  }

  [[nodiscard]] bool allows(uint64_t address, uint64_t bytes, Access access) const;
  // For a write that it does not allow. It is reported, and only its bytes within the buffer are stored.
  void write_stray(uint64_t address, std::span<const std::byte> bytes, int lane);
  // For the host's copies. Throws Stop unless it allows them.
  [[nodiscard]] std::byte* for_host(uint64_t address, uint64_t bytes, Access access) const;

  Reports reports;

 private:
  const std::byte* read_stray(uint64_t address, uint64_t bytes, int lane);
  void report_stray(uint64_t address, uint64_t bytes, Access access, int lane);
  [[nodiscard]] const Buffer* find(uint64_t address) const;
  [[nodiscard]] std::string describe(uint64_t address, uint64_t bytes, Access access) const;

  std::array<Buffer, kRegions> regions_;
};

// For memory that is no buffer, such as LDS. `what` says who reaches for which bytes.
void report_stray(Reports& reports, Access access, std::string_view memory, const std::function<std::string()>& what);

}  // namespace tilefuzz::emu
