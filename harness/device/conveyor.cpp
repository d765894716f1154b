#include "harness/device/conveyor.h"

#include <algorithm>
#include <utility>

namespace tilefuzz {
namespace {

const std::initializer_list<std::pair<const char*, const char*>> kFiles{
#include "conveyor.inc"
};

constexpr uint32_t kThreads = 256;
constexpr uint32_t kUnchanged = 1;  // Any other receipt is a buffer's number and a place in it, inverted.
constexpr int kPlaceBits = 24;

}  // namespace

uint64_t Conveyor::reach(std::span<std::byte> window) {
  const auto [known, is_new] = windows_.try_emplace(window.data());
  if (is_new) known->second = device_.share(window);
  if (known->second != 0 && !kernel_) {
    errand_.state = device_.map_slot(slot_, sizeof(uint64_t)).address;
    device_.fill({.address = errand_.state, .size = sizeof(uint64_t)}, std::byte{0});
    try {
      kernel_ = device_.load(kFiles.begin()->second, {});
    } catch (const CaseEnded&) {  // The GPU is too old for it, or the driver has no JIT.
      known->second = 0;
    }
  }
  return known->second;
}

void Conveyor::begin(std::span<std::byte> window) {
  sent_.clear();
  window_ = window;
  window_address_ = window.empty() ? 0 : reach(window);
}

uint64_t Conveyor::address_of(const void* host) const {
  return window_address_ + (static_cast<const std::byte*>(host) - window_.data());
}

void Conveyor::add_move(const GuardedBuffer& buffer, Task task, size_t number) {
  const bool reads = !buffer.bytes.empty() && task != Task::check_guards;
  const bool writes = !buffer.result.empty() && task == Task::check_guards;
  errand_.moves.at(moves_++) = {.address = buffer.address,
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

bool Conveyor::send(const GuardedBuffer& buffer) {
  const auto is_in_window = [&](std::span<const std::byte> bytes) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(window_.data());
    return bytes.empty() || (offset < window_.size() && bytes.size() <= window_.size() - offset);
  };
  if (window_address_ == 0 || !is_in_window(buffer.bytes) || !is_in_window(buffer.result) ||
      buffer.size() > window_.size() || (buffer.spread.lines > 0 && !buffer.bytes.empty()))
    return false;
  add_move(buffer, Task::fill, 0);
  sent_.push_back(buffer);
  return true;
}

std::vector<GuardedBuffer> Conveyor::end(Receipt& receipt) {
  for (size_t i = 0; i < sent_.size(); ++i)
    add_move(sent_[i], sent_[i].writable ? Task::check_guards : Task::check_all, i);
  if (!sent_.empty()) errand_.receipt = address_of(&receipt);
  return std::exchange(sent_, {});
}

void Conveyor::dispatch() {
  static_assert(sizeof(Move) == 40 && sizeof(Errand) == 976 && GuardedBuffer::kGuard == 4096, "as in conveyor.ptx");
  constexpr uint64_t kMostWorkgroups = 160;  // For each move.
  if (moves_ == 0) return;
  const Errand errand = errand_;
  const uint32_t moves = std::exchange(moves_, 0);
  errand_.receipt = 0;
  const uint64_t words =
      (std::ranges::max(std::span(errand.moves).first(moves), {}, &Move::size).size + 2 * GuardedBuffer::kGuard) / 4;
  device_.launch(*kernel_,
                 {.kernel = "convey",
                  .grid = {static_cast<uint32_t>(std::min(words / kThreads + 1, kMostWorkgroups)), moves, 1},
                  .block = {kThreads, 1, 1},
                  .arguments = &errand,
                  .argument_bytes = sizeof(errand)},
                 {});
}

void Conveyor::check(std::span<const GuardedBuffer> buffers, uint32_t receipt) {
  if (receipt == kUnchanged) return;
  const int64_t place = ~receipt & ((1U << kPlaceBits) - 1);
  throw CaseEnded(buffers[~receipt >> kPlaceBits].stray_write(place - static_cast<int64_t>(GuardedBuffer::kGuard)));
}

}  // namespace tilefuzz
