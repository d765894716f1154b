// Makes a failing case as simple as it can be and still fail.
#pragma once

#include "fuzz/triage/neighbours.h"

namespace tilefuzz {

// `best` fails on entry and after every step, so it is still worth keeping if the oracle throws.
void shrink(const Space& space, Case& best, const Oracle& oracle);

// A bug that needs more than one wave, along M or else along N, shrinks to either. This swaps the values of two config
// keys with the same choices, where the case still fails and is then simpler, so that both ways end in one finding.
bool trade_values(const Space& space, Case& best, const Oracle& oracle);

}  // namespace tilefuzz
