#include "harness/device/guarded_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "harness/errors.h"

namespace tilefuzz {
namespace {

constexpr uint64_t kGuard = 4096;
constexpr uint64_t kMostKeptBytes = 8 << 20;  // Of staging, from one case to the next.
// As an allocator would give it.
constexpr uint64_t kWorkspaceAlignment = 256;

}  // namespace

void GuardedMemory::reset(Placement placement, uint64_t alignment) {
  placement_ = placement;
  alignment_ = alignment;
  buffers_.clear();
  for (Staging& staging : staging_) {
    if (staging.size > kMostKeptBytes) staging = {};
  }
  device_.release_buffers();
}

GuardedMemory::Buffer& GuardedMemory::place(const std::string& name, uint64_t size, uint64_t offset, uint64_t alignment,
                                            bool writable) {
  const int slot = static_cast<int>(buffers_.size());
  if (slot == kMostBuffers) throw BadInput(fmt::format("it asks for more than {} buffers in one case", kMostBuffers));
  const AddressRange range = device_.map_slot(slot, size + offset + 3 * kGuard);
  const uint64_t end = range.address + range.size;

  // Against a page's end, what alignment leaves over is guard bytes.
  uint64_t aligned = range.address;
  if (placement_ == Placement::page_end) aligned = (end - size - offset) / alignment * alignment;
  if (placement_ == Placement::guarded) aligned += (range.size - size - offset) / 2 / kGuard * kGuard;
  const uint64_t address = aligned + offset;
  device_.confine(slot, name, {.address = address, .size = size}, writable);

  const uint64_t front = std::min(kGuard, address - range.address);
  return buffers_.emplace_back(Buffer{.name = name,
                                      .start = address - front,
                                      .front = front,
                                      .size = size,
                                      .back = std::min(kGuard, end - address - size)});
}

void GuardedMemory::stage(Buffer& buffer, uint64_t bytes) {
  Staging& staging = staging_[buffers_.size() - 1];
  if (staging.size < 2 * bytes) {
    staging.size = std::bit_ceil(std::max<uint64_t>(2 * bytes, 64 * kGuard));
    staging.memory = device_.allocate_host(staging.size);
  }
  buffer.image = {staging.memory.get(), bytes};
  buffer.seen = {staging.memory.get() + bytes, bytes};
}

uint64_t GuardedMemory::upload(Buffer& buffer, std::span<const std::byte> bytes, std::byte guard) {
  stage(buffer, buffer.front + buffer.size + buffer.back);
  std::ranges::fill(buffer.image.first(buffer.front), guard);
  std::copy_n(bytes.data(), bytes.size(), buffer.image.data() + buffer.front);
  std::ranges::fill(buffer.image.last(buffer.back), guard);
  device_.upload(buffer.start, buffer.image);
  return buffer.start + buffer.front;
}

uint64_t GuardedMemory::add_input(const std::string& name, std::span<const std::byte> bytes, uint64_t offset) {
  return upload(place(name, bytes.size(), offset, alignment_, false), bytes, kPoison);
}

uint64_t GuardedMemory::add_output(const std::string& name, std::span<std::byte> bytes, uint64_t offset) {
  Buffer& buffer = place(name, bytes.size(), offset, alignment_, true);
  buffer.result = bytes;
  return upload(buffer, bytes, kCanary);
}

uint64_t GuardedMemory::add_workspace(uint64_t bytes, std::byte fill) {
  Buffer& buffer = place("the workspace", bytes, 0, std::max(alignment_, kWorkspaceAlignment), true);
  buffer.is_workspace = true;
  stage(buffer, buffer.front + buffer.back);
  std::ranges::fill(buffer.image, kCanary);
  const uint64_t address = buffer.start + buffer.front;
  device_.fill({.address = buffer.start, .size = buffer.front + bytes + buffer.back}, kCanary);
  device_.fill({.address = address, .size = bytes}, fill);
  return address;
}

void GuardedMemory::compare(const Buffer& buffer) {
  const std::span<std::byte> seen = buffer.seen;
  const uint64_t written = buffer.result.size();
  std::copy_n(seen.data() + buffer.front, written, buffer.result.data());
  const uint64_t rest = buffer.front + written;
  if (std::memcmp(seen.data(), buffer.image.data(), buffer.front) == 0 &&
      std::memcmp(seen.data() + rest, buffer.image.data() + rest, seen.size() - rest) == 0)
    return;

  std::copy_n(seen.data() + buffer.front, written, buffer.image.data() + buffer.front);
  int64_t offset = std::ranges::mismatch(seen, buffer.image).in1 - seen.begin() - static_cast<int64_t>(buffer.front);
  if (buffer.is_workspace && offset >= 0) offset += static_cast<int64_t>(buffer.size);
  const bool inside = offset >= 0 && static_cast<uint64_t>(offset) < buffer.size;
  throw CaseEnded(Result::failure(Kind::out_of_bounds,
                                  fmt::format("the kernel wrote at offset {} of {}, which {}", offset, buffer.name,
                                              inside ? "is an input" : fmt::format("has {} bytes", buffer.size))));
}

void GuardedMemory::fetch() {
  for (const Buffer& buffer : buffers_) {
    if (buffer.is_workspace) {
      device_.download(buffer.start, buffer.seen.first(buffer.front));
      device_.download(buffer.start + buffer.front + buffer.size, buffer.seen.last(buffer.back));
    } else {
      device_.download(buffer.start, buffer.seen);
    }
  }
  device_.synchronize();
}

void GuardedMemory::check() {
  for (const Buffer& buffer : buffers_) compare(buffer);
}

}  // namespace tilefuzz
