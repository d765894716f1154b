// The sizes at which a finding is probed.
#pragma once

#include "harness/run/runner.h"

namespace tilefuzz {

// Whether probes can learn anything of it from D.
bool shows_in_outputs(const Symptom& symptom);

// A failing case of a telling size, and another of a different size.
std::pair<Case, Case> choose_probe_cases(Runner& runner, const Case& shrunk);

}  // namespace tilefuzz
