// All that is found out about a finding once it has been shrunk.
#pragma once

#include "fuzz/triage/failure.h"
#include "harness/run/runner.h"

namespace tilefuzz {

// Adds its boundary, its diagnosis, and the evidence that the report and its reproducer are made from.
// If it is cancelled, the finding keeps what there was time for.
void explain(Runner& runner, const Space& space, const Failure& failure, Finding& finding, const fs::path& out);

}  // namespace tilefuzz
