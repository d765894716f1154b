// Measures how many bits a matrix instruction keeps of a sum.
#pragma once

#include <string>
#include <vector>

#include "harness/runner.h"

namespace tilefuzz {

struct Window {
  std::string instruction;
  std::string types;  // Of the operands.
  int measured;
  int limit;  // The most that these types can show.
  int declared;

  bool is_overstated() const { return measured < limit && measured < declared; }
  bool operator==(const Window&) const = default;
};

// Whether the target gives its instruction's shape, and compiles quickly.
bool can_measure_windows(const Space& space);
// One for each instruction that the target's kernels name. `blank` gives the cases their target.
std::vector<Window> measure_windows(Runner& runner, const Case& blank);

}  // namespace tilefuzz
