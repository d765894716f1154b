// The id that release 0.1.0 gave a finding. A known file may hold nothing else of it.
#pragma once

#include "fuzz/triage/probe.h"
#include "harness/model/result.h"
#include "harness/space/space.h"

namespace tilefuzz {

// Those ids hash conditions that were read off the shrunk case, one key at a time.
std::string first_release_id(const Space& space, Kind kind, const Case& shrunk, const Probe& probe);

}  // namespace tilefuzz
