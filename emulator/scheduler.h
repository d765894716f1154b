// Runs a grid's workgroups, in an order that the seed gives. One that waits, or does not finish its turn, is suspended
// and more are started beside it, up to as many as the GPU holds.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace tilefuzz::emu {

using Dim3 = std::array<uint32_t, 3>;

// The coordinates of item `index`, with x the fastest.
inline Dim3 place_in(const Dim3& extent, uint64_t index) {
  return {static_cast<uint32_t>(index % extent[0]), static_cast<uint32_t>(index / extent[0] % extent[1]),
          static_cast<uint32_t>(index / extent[0] / extent[1])};
}

// Of a name that ends in x, y or z.
inline size_t axis_of(std::string_view name) { return std::string_view("xyz").find(name.back()); }

inline uint64_t volume(const Dim3& extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

class GarbageProbe;
struct StoreLog;

struct Launch {
  std::string kernel;
  Dim3 grid;   // In workgroups.
  Dim3 block;  // In threads.
  uint32_t dynamic_shared_bytes;
  std::span<const std::byte> arguments;
  uint64_t schedule_seed;
  int64_t budget;  // Instructions, over all waves that do not wait. A launch that needs more has hung.
  GarbageProbe* probe = nullptr;
  StoreLog* stores = nullptr;
  Dim3 cluster{};                      // In workgroups. Zeros leave it to the kernel.
  bool reverses_waves = false;         // And workgroups, from the order that the seed gives them.
  bool overlaps_previous = false;      // A programmatic dependent launch.
  bool allows_large_clusters = false;  // Of over 8, which are not portable.
  int multiprocessors = 1;
};

// The workgroups that are not yet resident. A running one may take over the next one's work.
struct Backlog {
  uint64_t total;
  uint64_t room;  // For so many at once.
  uint64_t next = 0;

  [[nodiscard]] bool empty() const { return next == total; }
};

struct Turn {
  enum class End : uint8_t {
    finished,
    gave_way,  // After an atomic load, so that others may get in between.
    waiting,   // It did nothing but poll global memory.
    out_of_time,
  };

  // Instructions, for one wave. A poll's loop is short, even with a barrier in it.
  static constexpr int64_t kLongestPoll = 200;

  End end;
  int64_t instructions;  // Less those of waves that waited for each other.

  // For one that is cut short by an atomic load.
  static Turn at_poll(bool has_repeated, int64_t instructions, size_t waves) {
    const bool only_waited = has_repeated && instructions <= kLongestPoll * static_cast<int64_t>(waves);
    return {.end = only_waited    ? End::waiting
                   : has_repeated ? End::out_of_time
                                  : End::gave_way,
            .instructions = instructions};
  }
};

// What starts as one: on NVIDIA, a cluster of CTAs.
class Workgroup {
 public:
  virtual ~Workgroup() = default;

  // Becomes that workgroup of the grid, at its first instruction.
  virtual void start(uint64_t index, uint64_t schedule_seed) = 0;
  virtual Turn take_turn() = 0;
  // Of where its waves stand, and of their registers.
  [[nodiscard]] virtual uint64_t digest() const = 0;
  // Where one of its unfinished waves stands.
  [[nodiscard]] virtual std::string position() const = 0;
};

using MakeWorkgroup = std::function<std::unique_ptr<Workgroup>()>;

// Throws Stop.
void run_grid(const Launch& launch, Backlog& backlog, const MakeWorkgroup& make_workgroup);

}  // namespace tilefuzz::emu
