// Lets the probes for an index rule, which know only plain problems, work on a kernel that decodes or activates.
#pragma once

#include "fuzz/diagnosis/prediction.h"

namespace tilefuzz {

// Zero points stay at 0 and every further factor at 1. Sums are kept positive, where each activation rises, and outputs
// are taken back through it. Nothing where an output is not a function of one sum, or the codes cannot count to 4.
std::optional<ProbeCase> plain_view(const ProbeCase& probe);

}  // namespace tilefuzz
