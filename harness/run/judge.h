// The last step of a case's path: from what its runs left behind to its result.
#pragma once

#include "harness/run/trial.h"

namespace tilefuzz {

struct Rerun {
  Execute execute;
  bool emulates_gpu;  // Only the emulator can tell whether a result depends on something uninitialised.
  bool is_strict;     // Hazards fail a case too.
};

// `outcomes` are those of the case's first runs, and are used up. Its other runs, and any that confirm a failure or
// tell its kind, are made through `rerun`.
Result judge_runs(Trial& trial, std::span<Outcome> outcomes, const Rerun& rerun);

// Lists the failure, if it is one, among its symptoms.
Result with_symptoms(Result result);

}  // namespace tilefuzz
