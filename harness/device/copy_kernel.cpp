#include "harness/device/copy_kernel.h"

#include <algorithm>
#include <utility>

namespace tilefuzz {
namespace {

const std::initializer_list<std::pair<const char*, const char*>> kFiles{
#include "copy_kernel.inc"
};

constexpr uint32_t kThreads = 256;
constexpr uint32_t kUnchanged = 1;  // Any other status is a buffer's number and a place in it, inverted.
constexpr int kPlaceBits = 24;
constexpr size_t kFromEnd = 64;  // Is added to the number where the place counts from the buffer's end.

bool is_large(const GuardedBuffer& buffer) { return buffer.bytes.empty() && buffer.size() > 1 << 16; }

}  // namespace

uint64_t CopyKernel::reach(std::span<std::byte> region) {
  const auto [known, is_new] = regions_.try_emplace(region.data());
  if (is_new) known->second = device_.share(region);
  if (known->second != 0 && !kernel_) {
    arguments_.state = device_.map_slot(slot_, sizeof(uint64_t)).address;
    device_.fill({.address = arguments_.state, .size = sizeof(uint64_t)}, std::byte{0});
    try {
      kernel_ = device_.load(kFiles.begin()->second, {});
    } catch (const CaseEnded&) {  // The GPU is too old for it, or the driver has no JIT.
      known->second = 0;
    }
  }
  return known->second;
}

void CopyKernel::begin(std::span<std::byte> region) {
  sent_.clear();
  pieces_ = 0;
  region_ = region;
  region_address_ = region.empty() ? 0 : reach(region);
}

uint64_t CopyKernel::address_of(const void* host) const {
  if (region_address_ == 0) return 0;
  return region_address_ + (static_cast<const std::byte*>(host) - region_.data());
}

void CopyKernel::add_move(const GuardedBuffer& buffer, Task task, size_t number) {
  const bool reads = !buffer.bytes.empty() && task != Task::check_guards;
  const bool writes = !buffer.result.empty() && task == Task::check_guards;
  arguments_.moves.at(moves_++) = {.address = buffer.address,
                                   .from = reads ? address_of(buffer.bytes.data()) : 0,
                                   .to = writes ? address_of(buffer.result.data()) : 0,
                                   .size = static_cast<uint32_t>(buffer.size()),
                                   .front = static_cast<uint16_t>(buffer.front),
                                   .back = static_cast<uint16_t>(buffer.back),
                                   .guard = buffer.guard(),
                                   .fill = buffer.gap_value,
                                   .task = task,
                                   .number = static_cast<uint8_t>(number)};
}

// A large workspace is left to the driver's own fill, and only its two guards are moved.
void CopyKernel::add_moves(const GuardedBuffer& buffer, Task task, size_t number) {
  if (!is_large(buffer)) {
    add_move(buffer, task, number);
    return;
  }
  if (task == Task::fill) device_.fill({.address = buffer.address, .size = buffer.size()}, buffer.gap_value);
  GuardedBuffer start = buffer;
  start.spread = {};
  GuardedBuffer end = start;
  end.address += buffer.size();
  start.back = end.front = 0;
  add_move(start, task, number);
  add_move(end, task, number + kFromEnd);
}

bool CopyKernel::send(const GuardedBuffer& buffer) {
  const auto is_in_region = [&](std::span<const std::byte> bytes) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(region_.data());
    return bytes.empty() || (offset < region_.size() && bytes.size() <= region_.size() - offset);
  };
  const size_t pieces = pieces_ + (is_large(buffer) ? 2 : 1);
  if (region_address_ == 0 || !is_in_region(buffer.bytes) || !is_in_region(buffer.result) || pieces > kMostBuffers ||
      (buffer.spread.lines > 0 && !buffer.bytes.empty()))
    return false;
  pieces_ = pieces;
  add_moves(buffer, Task::fill, 0);
  sent_.push_back(buffer);
  return true;
}

std::vector<GuardedBuffer> CopyKernel::end(CheckStatus& check_status) {
  for (size_t i = 0; i < sent_.size(); ++i)
    add_moves(sent_[i], sent_[i].writable ? Task::check_guards : Task::check_all, i);
  if (!sent_.empty()) arguments_.check_status = address_of(&check_status);
  return std::exchange(sent_, {});
}

void CopyKernel::dispatch() {
  static_assert(sizeof(Move) == 40 && sizeof(Arguments) == 976 && GuardedBuffer::kGuard == 4096,
                "as in copy_kernel.ptx");
  constexpr uint64_t kMostWorkgroups = 160;  // For each move.
  if (moves_ == 0) return;
  const Arguments arguments = arguments_;
  const uint32_t moves = std::exchange(moves_, 0);
  arguments_.check_status = 0;
  const uint64_t words =
      (std::ranges::max(std::span(arguments.moves).first(moves), {}, &Move::size).size + 2 * GuardedBuffer::kGuard) / 4;
  device_.launch(*kernel_,
                 {.kernel = "copy_and_check",
                  .grid = {static_cast<uint32_t>(std::min(words / kThreads + 1, kMostWorkgroups)), moves, 1},
                  .block = {kThreads, 1, 1},
                  .arguments = &arguments,
                  .argument_bytes = sizeof(arguments)},
                 {});
}

void CopyKernel::check(std::span<const GuardedBuffer> buffers, uint32_t check_status) {
  if (check_status == kUnchanged) return;
  const int64_t place = ~check_status & ((1U << kPlaceBits) - 1);
  const size_t number = ~check_status >> kPlaceBits;
  const GuardedBuffer& buffer = buffers[number % kFromEnd];
  const auto origin = static_cast<int64_t>(number >= kFromEnd ? buffer.size() : 0);
  throw CaseEnded(buffer.stray_write(origin + place - static_cast<int64_t>(GuardedBuffer::kGuard)));
}

}  // namespace tilefuzz
