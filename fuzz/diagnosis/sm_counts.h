// Whether a failure needs the count of multiprocessors that the emulator drew, which no real GPU may have.
#pragma once

#include "fuzz/triage/failure.h"
#include "harness/run/runner.h"

namespace tilefuzz {

// A sentence, where the case passes with another of the counts.
std::string describe_sm_counts(Runner& runner, const Failure& failure);

}  // namespace tilefuzz
