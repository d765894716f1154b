// Takes a case's buffers to any device and back by plain copies, and checks them on the host.
#pragma once

#include <vector>

#include "harness/device/device.h"
#include "harness/device/guarded_buffer.h"

namespace tilefuzz {

class Copier {
 public:
  explicit Copier(Device& device) : device_(device) {}

  // Forgets the last case's buffers.
  void reset();
  void send(const GuardedBuffer& buffer);
  // Copies them all back, and waits, if there are any. Throws CaseEnded where a kernel has faulted.
  void fetch();
  // After that, it fills in the results. Throws CaseEnded where a guard or an input has changed.
  void check() const;

 private:
  struct Sent {
    GuardedBuffer buffer;
    std::span<std::byte> image;  // The bytes between their guards, as uploaded.
    std::span<std::byte> seen;   // The same, afterwards.
  };

  // Kept from case to case.
  struct Staging {
    Device::HostMemory memory;
    uint64_t size = 0;
  };

  Device& device_;
  std::vector<Sent> sent_;
  std::vector<Staging> staging_;
};

}  // namespace tilefuzz
