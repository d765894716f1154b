// A real kernel as triage's probe.
#pragma once

#include "fuzz/triage/failure.h"
#include "fuzz/triage/probe.h"
#include "harness/run/runner.h"

namespace tilefuzz {

// The one of the result's symptoms or hazards that may be the same bug. Null where there is none.
const Symptom* find_like(const Result& result, const Symptom& symptom);

// It refers to the runner, and tells `on_same` of each case that fails in the same way.
using OnSame = std::function<void(const Case& c, const Result& result)>;
Probe probe_for(Runner& runner, const Symptom& symptom, const OnSame& on_same = {});

// Less where a failing case is slow to run, or a case is dear to build.
Effort effort_for(const Runner& runner, const Symptom& symptom);

enum class Repeats : uint8_t { alone, not_alone, no_finding };

// Runs it again. One that fails only now and then becomes `nondeterministic`, with as many runs as show that.
Repeats reproduce(Runner& runner, Failure& failure);

}  // namespace tilefuzz
