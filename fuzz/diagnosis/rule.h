// The simplest rule that explains every wrong output of a kernel, from its behaviour alone.
#pragma once

#include "fuzz/diagnosis/prediction.h"

namespace tilefuzz {

struct ProbeCases {
  ProbeCase shown;  // The finding's own, which is often too small to tell one formula from another.
  ProbeCase fitted;
  ProbeCase fresh;  // Of another size.
};

struct Diagnosis {
  // Empty where no rule fits, or where the one that does fails on fresh inputs.
  std::vector<std::string> sentences;
  bool holds_for_shown = true;
  bool holds_for_fresh = true;  // Else it was fitted on the shown case, and is of that size alone.
  // The first of what was seen to be wrong, in words.
  std::vector<std::string> shown_table;
  std::vector<std::string> fitted_table;
};

// The first of the common slips that predicts random inputs on all three.
std::optional<std::string> find_suspect(const ProbeCases& cases, int64_t tile_m);

// Such a slip, or else a rule that is fitted to identity probes, and must then predict random inputs.
Diagnosis find_rule(const ProbeCases& cases, const Coordinates& tile);

}  // namespace tilefuzz
