// Makes a failing case as simple as it can be and still fail.
#pragma once

#include "fuzz/triage/neighbours.h"
#include "fuzz/triage/probe.h"

namespace tilefuzz {

// `best` fails on entry and after every step, so it is still worth keeping if the probe throws.
void shrink(const Space& space, Case& best, const Probe& probe);

// A rough start, for one compile a key: each build key gets its simplest value, or else keeps its own.
void reset_keys(const Space& space, Case& best, const Probe& probe);

// A bug that needs more than one wave, along M or else along N, shrinks to either. This swaps the values of two config
// keys with the same choices, where the case still fails and is then simpler, so that both ways end in one finding.
bool trade_values(const Space& space, Case& best, const Probe& probe);

}  // namespace tilefuzz
