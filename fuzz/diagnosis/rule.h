// The simplest rule that explains every wrong output of a kernel, from its behaviour alone.
#pragma once

#include "fuzz/diagnosis/observations.h"

namespace tilefuzz {

struct ProbeCase {
  Problem problem;
  Measure measure;
  double room;  // The largest sum that comes out exactly.
};

struct Diagnosis {
  // Empty where no rule fits, or where the one that does fails on fresh inputs.
  std::vector<std::string> sentences;
  // The first of what was seen to be wrong, in words.
  std::vector<std::string> table;
};

// The rule is fitted on `seen`, and must then predict random inputs on both.
Diagnosis find_rule(const ProbeCase& seen, const ProbeCase& fresh, const Coordinates& tile);

}  // namespace tilefuzz
