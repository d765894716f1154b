// The triager: one process beside the workers, which reruns the known findings and then turns failures into findings.
#pragma once

#include "fuzz/campaign/context.h"

namespace tilefuzz {

// Returns once the workers have ended and no failure waits, or time is up.
void run_triager(WorkerContext& context);

}  // namespace tilefuzz
