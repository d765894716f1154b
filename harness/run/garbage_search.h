// Proves that uninitialised state reached a job's result, and finds where it came in. emulator/checks/garbage.h
// gives the argument. Only the emulator can be asked this.
#pragma once

#include <functional>

#include "harness/executor/job.h"

namespace tilefuzz {

// `seen` is the job's outcome as it is.
bool depends_on_garbage(Job job, const Outcome& seen, const Execute& execute);

// For a job that does: a failure that names the first use that matters.
Result locate_garbage(Job job, const Execute& execute);

}  // namespace tilefuzz
