#include "harness/device/guarded_memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"

namespace tilefuzz {

namespace {

constexpr const char* kWorkspaceName = "the workspace";
constexpr uint64_t kAsAnAllocator = 256;

}  // namespace

void GuardedMemory::reset(Placement placement, uint64_t alignment, std::span<std::byte> region,
                          const seeded::Filter* filter) {
  // Large buffers are not to be held twice over.
  if (filter != nullptr) copy_kernel_.dispatch();
  placement_ = placement;
  alignment_ = alignment;
  buffers_ = 0;
  uses_spare_slots_ = copy_kernel_.holds_checks() && !uses_spare_slots_;
  copier_.reset();
  device_.release_buffers();
  copy_kernel_.begin(region);
  device_check_.begin(filter);
}

void GuardedMemory::dispatch() {
  copy_kernel_.dispatch();
  device_check_.dispatch();
}

uint64_t GuardedMemory::place(GuardedBuffer buffer, uint64_t offset, uint64_t alignment) {
  constexpr uint64_t kGuard = GuardedBuffer::kGuard;
  if (buffers_ == kMostBuffers)
    throw BadInput(fmt::format("it asks for more than {} buffers in one case", kMostBuffers));
  const bool may_use_kernel = std::cmp_less(buffers_, CopyKernel::kMostBuffers);
  const int slot = buffers_++ + (may_use_kernel && uses_spare_slots_ ? kMostBuffers + 1 : 0);
  const uint64_t size = buffer.size() + buffer.slack;
  const AddressRange range = device_.map_slot(slot, size + offset + 3 * kGuard);
  const uint64_t end = range.address + range.size;

  // Against a page's end, what alignment leaves over is guard bytes.
  uint64_t aligned = range.address;
  if (placement_ == Placement::page_end) aligned = (end - size - offset) / alignment * alignment;
  if (placement_ == Placement::guarded) aligned += (range.size - size - offset) / 2 / kGuard * kGuard;
  buffer.address = aligned + offset;
  buffer.front = std::min(kGuard, buffer.address - range.address);
  buffer.back = buffer.slack > 0 ? 0 : std::min(kGuard, end - buffer.address - size);
  device_.confine(slot, buffer.name, {.address = buffer.address, .size = size}, buffer.use());
  if (device_check_.send(buffer)) return buffer.address;
  if (!may_use_kernel || !copy_kernel_.send(buffer)) copier_.send(buffer);
  return buffer.address;
}

uint64_t GuardedMemory::add(GuardedBuffer buffer, uint64_t offset) {
  return place(std::move(buffer), offset, alignment_);
}

uint64_t GuardedMemory::add_workspace(std::span<const std::byte> bytes) {
  return place({.name = kWorkspaceName, .bytes = bytes, .writable = true}, 0, std::max(alignment_, kAsAnAllocator));
}

uint64_t GuardedMemory::add_workspace(uint64_t bytes, std::byte fill) {
  return place(
      {.name = kWorkspaceName, .spread = {.lines = 1, .gap_bytes = bytes}, .gap_value = fill, .writable = true}, 0,
      std::max(alignment_, kAsAnAllocator));
}

uint64_t GuardedMemory::add_scratch(uint64_t bytes) {
  return place({.name = "tilefuzz's own sums", .spread = {.lines = 1, .gap_bytes = bytes}, .writable = true}, 0,
               kAsAnAllocator);
}

}  // namespace tilefuzz
