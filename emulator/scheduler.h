// Runs a grid's workgroups. One that does not finish its turn is suspended and more are started beside it, so that
// a workgroup that spins on another's result makes progress.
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
  int64_t budget;  // Instructions, over all waves. A launch that needs more has hung.
  GarbageProbe* probe = nullptr;
  StoreLog* stores = nullptr;
  Dim3 cluster{};               // In workgroups. Zeros leave it to the kernel.
  bool reverses_waves = false;  // From the order that the seed gives them.
};

// The workgroups that have not started. A running one may take over the next one's work.
struct Backlog {
  uint64_t total;
  uint64_t next = 0;

  [[nodiscard]] bool empty() const { return next == total; }
};

// What starts as one: on NVIDIA, a cluster of CTAs.
class Workgroup {
 public:
  virtual ~Workgroup() = default;

  // Becomes that workgroup of the grid, at its first instruction.
  virtual void start(uint64_t index, uint64_t schedule_seed) = 0;
  // Runs for a while, and returns how many instructions that took.
  virtual int64_t take_turn() = 0;
  [[nodiscard]] virtual bool finished() const = 0;
  // Where one of its unfinished waves stands.
  [[nodiscard]] virtual std::string position() const = 0;
};

// Throws Stop.
void run_grid(const Launch& launch, Backlog& backlog,
              const std::function<std::unique_ptr<Workgroup>()>& make_workgroup);

}  // namespace tilefuzz::emu
