// Findings that a run inherits: known ones, and those that a killed run left.
#pragma once

#include "fuzz/triage/intake.h"
#include "harness/run/runner.h"

namespace tilefuzz {

struct Rechecked {
  std::vector<Failure> to_measure;  // Known ones that fail, and have no scope that this release can use.
  std::vector<Failure> to_triage;
  std::vector<std::string> notes;
};

// The cases of those that wait for a recheck, as `blank` has the target and its faults today.
std::vector<Case> inherited_cases(const Space& space, Journal& journal, const Case& blank);

// Reruns each, and sets what it may cover in this run.
Rechecked recheck_findings(Runner& runner, Journal& journal, Intake& intake, const Case& blank);

}  // namespace tilefuzz
