// The plainest conditions that all of some failures meet, and that as few passes as can be do.
#pragma once

#include <functional>

#include "fuzz/triage/evidence.h"

namespace tilefuzz {

struct Fit {
  std::vector<Condition> conditions;  // In the order of their quantities.
  std::vector<size_t> unexplained;    // The passes that meet them all.
  double cost = 0;
};

// Gives the condition to use in a candidate's place, if any.
using Censor = std::function<std::optional<Condition>(const Condition& candidate)>;

// `failures` are indices of the evidence. Only a fit with a censor may say "either". It runs nothing.
Fit fit_conditions(const Evidence& evidence, const std::set<size_t>& failures, const Censor& censor = {});

}  // namespace tilefuzz
