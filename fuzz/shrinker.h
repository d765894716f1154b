// Makes a failing case as simple as it can be and still fail.
#pragma once

#include "fuzz/neighbours.h"

namespace tilefuzz {

// `best` fails on entry and after every step, so it is still worth keeping if the oracle throws.
void shrink(const Space& space, Case& best, const Oracle& oracle);

}  // namespace tilefuzz
