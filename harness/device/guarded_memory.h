// The buffers of one case on a device, with guard bytes or an unmapped page beside each.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/case.h"
#include "harness/device/device.h"

namespace tilefuzz {

// Around and between an input's elements. It is a small finite number in every format, because a correct kernel may
// read it and multiply it by zero.
constexpr std::byte kPoison{0x41};
// Around and between an output's.
constexpr std::byte kCanary{0xa5};

class GuardedMemory {
 public:
  static constexpr int kMostBuffers = 48;  // The other slots are for host code's own allocations.

  explicit GuardedMemory(Device& device) : device_(device) {}

  // Forgets the last case's buffers.
  void reset(Placement placement, uint64_t alignment);

  // Each returns the buffer's address, which is `offset` bytes past an aligned one.
  uint64_t add_input(const std::string& name, std::span<const std::byte> bytes, uint64_t offset = 0);
  // `check` writes the result back to `bytes`.
  uint64_t add_output(const std::string& name, std::span<std::byte> bytes, uint64_t offset);
  uint64_t add_workspace(uint64_t bytes, std::byte fill);

  // Copies them all back, and waits. Throws CaseEnded where a kernel has faulted.
  void fetch();
  // After that. Throws CaseEnded where a guard or an input has changed.
  void check();

 private:
  struct Buffer {
    std::string name;
    uint64_t start;  // Of the front guard.
    uint64_t front;
    uint64_t size;
    uint64_t back;
    bool is_workspace;
    std::span<std::byte> result;
    std::span<std::byte> image;  // As uploaded; of a workspace, only the guards.
    std::span<std::byte> seen;   // The same, afterwards.
  };

  // Kept from case to case.
  struct Staging {
    Device::HostMemory memory;
    uint64_t size = 0;
  };

  Buffer& place(const std::string& name, uint64_t size, uint64_t offset, uint64_t alignment, bool writable);
  uint64_t upload(Buffer& buffer, std::span<const std::byte> bytes, std::byte guard);
  void stage(Buffer& buffer, uint64_t bytes);
  static void compare(const Buffer& buffer);

  Device& device_;
  Placement placement_ = Placement::guarded;
  uint64_t alignment_ = 1;
  std::vector<Buffer> buffers_;
  std::array<Staging, kMostBuffers> staging_;
};

}  // namespace tilefuzz
