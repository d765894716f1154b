// The verdict on one run of a case that the GPU has checked.
#pragma once

#include "harness/run/trial.h"

namespace tilefuzz {

// Runs it again where a proof, or the kind of failure, needs that.
Result judge_seeded(Trial& trial, const Outcome& outcome, const Execute& execute);

}  // namespace tilefuzz
