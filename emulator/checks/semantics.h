// What an access means for the order of other accesses.
#pragma once

namespace tilefuzz::emu {

struct Semantics {
  bool is_atomic = false;  // Or volatile. Two such accesses do not race.
  bool signals = false;    // A wave that reads what it wrote comes after all that led up to it.
  bool listens = false;    // Its wave sees the value that it reads.
  bool modifies = false;   // It reads and writes as one, and so passes on what earlier writers signalled.
  bool swaps = false;      // A compare-and-swap, whose loop may start from a plain load.
  bool polls = false;      // It waits for a flag, on a GPU whose atomic stores look like any other.
};

}  // namespace tilefuzz::emu
