// Takes buffers to an NVIDIA GPU and back without waiting for it. One launch of a small kernel checks the last case's
// buffers and fills the next one's, straight from and to the clients' memory. The kernels under test still run one at
// a time, so a fault belongs to the first case that has no status.
#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "harness/device/device.h"
#include "harness/device/guarded_buffer.h"

namespace tilefuzz {

class CopyKernel {
 public:
  static constexpr size_t kMostBuffers = 12;  // Of one case.
  // Zero until the GPU has checked the case's buffers.
  using CheckStatus = std::atomic<uint32_t>;

  // It keeps a few words of its own in the device's `slot`.
  CopyKernel(Device& device, int slot) : device_(device), slot_(slot) {}

  // Starts a case whose bytes and status lie in `region`, which is under 16 MiB and stays mapped. Where the region is
  // empty, or the device cannot reach it, no buffer is taken.
  void begin(std::span<std::byte> region);
  [[nodiscard]] bool is_running() const { return kernel_ != nullptr; }
  // On the device, of a place in the region. Zero where it cannot be reached.
  [[nodiscard]] uint64_t address_of(const void* host) const;
  // Whether the last case's buffers are still wanted on the device.
  [[nodiscard]] bool holds_checks() const { return arguments_.check_status != 0; }

  // False where it does not take the buffer.
  bool send(const GuardedBuffer& buffer);
  // Ends the case, and gives the buffers that were taken. The next dispatch checks them.
  std::vector<GuardedBuffer> end(CheckStatus& check_status);
  // Launches what has gathered.
  void dispatch();

  // Throws CaseEnded where the status says that a guard or an input has changed.
  static void check(std::span<const GuardedBuffer> buffers, uint32_t check_status);

 private:
  enum class Task : uint8_t { fill, check_all, check_guards };
  struct Move {
    uint64_t address;
    uint64_t from;  // With none, each byte is `fill`.
    uint64_t to;
    uint32_t size;
    uint16_t front;
    uint16_t back;
    std::byte guard;
    std::byte fill;
    Task task;
    uint8_t number;
  };
  struct Arguments {
    uint64_t state;
    uint64_t check_status;
    std::array<Move, 2 * kMostBuffers> moves;
  };

  [[nodiscard]] uint64_t reach(std::span<std::byte> region);
  void add_move(const GuardedBuffer& buffer, Task task, size_t number);
  void add_moves(const GuardedBuffer& buffer, Task task, size_t number);

  Device& device_;
  int slot_;
  std::unique_ptr<Device::Module> kernel_;
  std::map<const std::byte*, uint64_t> regions_;  // Their addresses on the device; zero where it cannot reach one.
  std::span<std::byte> region_;
  uint64_t region_address_ = 0;
  std::vector<GuardedBuffer> sent_;
  size_t pieces_ = 0;  // The moves that they take.
  Arguments arguments_{};
  uint32_t moves_ = 0;
};

}  // namespace tilefuzz
