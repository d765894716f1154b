// Measures how many bits a matrix instruction keeps of a sum.
#pragma once

#include <string>
#include <vector>

#include "harness/run/runner.h"

namespace tilefuzz {

struct AccumulatorBits {
  std::string instruction;
  std::string types;  // Of the operands.
  int measured;
  int limit;  // The most that these types can show.
  int declared;

  bool is_overstated() const { return measured < limit && measured < declared; }
  bool operator==(const AccumulatorBits&) const = default;
};

// Whether the target gives its instruction's shape, and compiles quickly.
bool can_measure_accumulators(const Space& space);
// One for each instruction that the target's kernels name. `blank` gives the cases their target.
std::vector<AccumulatorBits> measure_accumulators(Runner& runner, const Case& blank);

}  // namespace tilefuzz
