// Where a finding ends: for each key that matters, the nearest value at which its case passes.
#pragma once

#include "fuzz/triage/failure.h"
#include "harness/run/runner.h"

namespace tilefuzz {

// Each is a case that was run and judged to pass. They are added one by one, so those before a cancel are kept.
void find_boundary(Runner& runner, const Space& space, const Failure& failure, Finding& finding);

}  // namespace tilefuzz
