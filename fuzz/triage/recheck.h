// Findings that a worker inherits: known ones, and those that a killed run or a killed worker left.
#pragma once

#include "fuzz/triage/triage.h"

namespace tilefuzz {

// Reruns each of this target's, as `blank` has the target and its faults today. One that fails goes on explaining
// failures, and is shrunk if it never was. Returns what there is to say of the others.
std::vector<std::string> recheck_findings(Runner& runner, Journal& journal, Triage& triage, const Case& blank,
                                          const Cancel& cancel);

}  // namespace tilefuzz
