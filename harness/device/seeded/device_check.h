// Makes buffers from a recipe on the device, and checks them there. It never waits for the device.
#pragma once

#include "harness/device/device.h"
#include "harness/device/guarded_buffer.h"
#include "harness/device/seeded/arguments.h"

namespace tilefuzz::seeded {

class DeviceCheck {
 public:
  explicit DeviceCheck(Device& device) : device_(device) {}

  [[nodiscard]] bool is_loaded() const { return kernels_ != nullptr; }
  // kernels.cu, as it was compiled for this device.
  void load(const Image& image) { kernels_ = device_.load(image.code, image.ptx); }

  // Starts a case. With no filter, no buffer is taken.
  void begin(const Filter* filter);
  // False where it does not take the buffer.
  bool send(const GuardedBuffer& buffer);
  // Fills those that have gathered.
  void dispatch();

  // Of zeros, that `end` needs.
  static uint64_t scratch_bytes(const Filter& filter);
  struct Addresses {
    uint64_t d;
    uint64_t table;  // Of `groups` or `topk_ids`.
    uint64_t scratch;
    uint64_t report = 0;  // The host's, where the device can reach it.
  };
  // Ends the case, and gives the buffers that were taken. `report` is whole once the device has caught up.
  std::vector<GuardedBuffer> end(const Addresses& addresses, Report& report);

  // Throws CaseEnded where the report says that a guard, an input or some padding has changed.
  static void check(std::span<const GuardedBuffer> buffers, const Report& report);

 private:
  // Gives the count of workgroups.
  uint64_t list_buffers(Buffers& all, size_t first, bool to_fill) const;
  template <class Arguments>
  void launch(const char* kernel, uint64_t workgroups, const Arguments& arguments);

  Device& device_;
  std::unique_ptr<Device::Module> kernels_;
  const Filter* filter_ = nullptr;
  std::vector<GuardedBuffer> sent_;
  size_t filled_ = 0;
};

}  // namespace tilefuzz::seeded
