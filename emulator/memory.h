// Global memory: named buffers with exact bounds, far apart in a 64-bit address space.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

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
  };

  // Each buffer lies in a region of its own, so that an address names its buffer even when it misses it.
  static constexpr int kRegions = 64;
  static constexpr int kRegionBits = 40;
  static constexpr uint64_t kOverhang = 64;
  // Regions below this belong to a launch: its code, arguments and apertures.
  static constexpr int kFirstFreeRegion = 8;

  static constexpr uint64_t middle_of(int region) { return (uint64_t{2} * region + 1) << (kRegionBits - 1); }
  static constexpr uint64_t region_of(uint64_t address) { return address >> kRegionBits; }

  // Replaces whatever buffer was in the same region.
  void map(Buffer buffer) { regions_.at(region_of(buffer.address)) = std::move(buffer); }
  void unmap(int region) { regions_.at(region) = {}; }

  [[nodiscard]] const Buffer& buffer_at(uint64_t address) const { return regions_[region_of(address) % kRegions]; }

  static constexpr int kHost = -2;  // In place of a lane, for a copy.
  // Throws Stop unless all of the bytes lie in one buffer. A scalar access has lane -1.
  [[nodiscard]] std::byte* at(uint64_t address, uint64_t bytes, Access access, int lane) const {
    const Buffer& buffer = buffer_at(address);
    const uint64_t offset = address - buffer.address;
    if (offset >= buffer.size || bytes > buffer.size - offset || (access == Access::write && !buffer.writable)) {
      fail(address, bytes, access, lane);
    }
    return buffer.data + offset;
  }

 private:
  [[noreturn]] void fail(uint64_t address, uint64_t bytes, Access access, int lane) const;

  std::array<Buffer, kRegions> regions_;
};

}  // namespace tilefuzz::emu
