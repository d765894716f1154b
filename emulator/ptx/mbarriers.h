// A cluster's mbarriers, and the signals that are on their way to them (PTX ISA, "mbarrier").
// Asynchronous work moves its data when it is issued. What comes late is its signal, and until a warp has seen that,
// any access to the data is a race.
#pragma once

#include <deque>
#include <unordered_map>

#include "base/random.h"
#include "emulator/ptx/shared_memory.h"

namespace tilefuzz::emu::ptx {

struct Mbarrier {
  i64 expected = 0;  // Zero before it is initialised.
  i64 pending = 0;
  i64 bytes = 0;
  u64 phase = 0;
  int agent = 0;                 // Of the copies that signal it.
  SharedRaces::Clock arrived;    // All that has been released to it.
  SharedRaces::Clock completed;  // The same, when its last phase completed.

  // Takes arrivals, and bytes that have landed. Throws Stop.
  void signal(i64 arrivals, i64 landed);
};

class Mbarriers {
 public:
  struct Signal {
    Mbarrier* barrier;
    i64 arrivals = 0;
    i64 bytes = 0;
    SharedRaces::Clock clock;
  };

  explicit Mbarriers(SharedMemory& shared) : shared_(shared) {}

  void reset();

  // These throw Stop, and belong to the event that the races last began.
  void initialise(u32 address, u32 count, int lane);
  Mbarrier& at(u32 address, int lane);

  void send(Signal signal) { signals_.push_back(std::move(signal)); }
  [[nodiscard]] bool has_signals() const { return !signals_.empty(); }
  // Lands the oldest, or a part of it.
  void deliver(Random& random);

 private:
  [[nodiscard]] u32 locate(u32 address, int lane) const;

  SharedMemory& shared_;
  std::unordered_map<u32, Mbarrier> barriers_;
  std::deque<Signal> signals_;
};

}  // namespace tilefuzz::emu::ptx
