// The buffers of one case on a device, with guard bytes or an unmapped page beside each.
#pragma once

#include "harness/device/copier.h"
#include "harness/device/copy_kernel.h"
#include "harness/device/seeded/device_check.h"
#include "harness/model/case.h"

namespace tilefuzz {

class GuardedMemory {
 public:
  static constexpr int kMostBuffers = 48;  // The emulator's other slots are for host code's own allocations.

  explicit GuardedMemory(Device& device)
      : device_(device), copier_(device), copy_kernel_(device, kMostBuffers), device_check_(device) {}

  // Starts a case. The copy kernel takes the buffers that lie in `region`, where it can. With a filter, the
  // device makes and checks those that are generated.
  void reset(Placement placement, uint64_t alignment, std::span<std::byte> region,
             const seeded::Filter* filter = nullptr);

  // Each returns the buffer's address, which is `offset` bytes past an aligned one.
  uint64_t add(GuardedBuffer buffer, uint64_t offset = 0);
  uint64_t add_workspace(uint64_t bytes, std::byte fill);
  uint64_t add_workspace(std::span<const std::byte> bytes);
  uint64_t add_scratch(uint64_t bytes);  // Zeros, for the device's check.

  // Fills those that have been added.
  void dispatch();

  // Between them they hold the case's buffers.
  Copier& copier() { return copier_; }
  CopyKernel& copy_kernel() { return copy_kernel_; }
  seeded::DeviceCheck& device_check() { return device_check_; }

 private:
  uint64_t place(GuardedBuffer buffer, uint64_t offset, uint64_t alignment);

  Device& device_;
  Copier copier_;
  CopyKernel copy_kernel_;
  seeded::DeviceCheck device_check_;
  Placement placement_ = Placement::guarded;
  uint64_t alignment_ = 1;
  int buffers_ = 0;
  bool uses_spare_slots_ = false;  // While the last case's buffers are still in the others.
};

}  // namespace tilefuzz
