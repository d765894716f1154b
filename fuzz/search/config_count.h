// How many builds a target's rules allow, to set beside the number that a run tried.
#pragma once

#include "harness/model/summary.h"
#include "harness/space/space.h"

namespace tilefuzz {

// Exact up to some hundreds. Beyond that it is Knuth's estimate of the size of a search tree, from random paths.
ConfigCount count_configs(const Space& space);

}  // namespace tilefuzz
