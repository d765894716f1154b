// What a failure on the emulator depends on, found by running it again with that changed.
#pragma once

#include "harness/executor/job.h"

namespace tilefuzz {

enum class Cause : uint8_t {
  unknown,
  garbage,  // A register, or shared or scratch memory, that was never written.
  sites,    // The races and stray accesses that were reported in the same run.
};

// `seen` is how the job came out, and `kind` the verdict on that.
Cause find_cause(Job job, const Outcome& seen, Kind kind, const Execute& execute);

// For a failure whose cause is garbage: how the emulator stops at the use that brings it in.
Result locate_garbage(Job job, const Execute& execute);

}  // namespace tilefuzz
