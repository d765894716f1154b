// Measures how many bits a matrix instruction keeps of a sum.
#pragma once

#include <string>
#include <vector>

#include "harness/runner.h"

namespace tilefuzz {

struct Window {
  std::string instruction;
  int measured;
  int limit;  // The most that these types can show.
  int declared;
};

// One for each instruction that the target's kernels name. `blank` gives the cases their target.
std::vector<Window> measure_windows(Runner& runner, const Case& blank);

}  // namespace tilefuzz
