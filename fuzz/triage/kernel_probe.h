// A real kernel as triage's probe.
#pragma once

#include "fuzz/triage/failure.h"
#include "fuzz/triage/probe.h"
#include "harness/run/runner.h"

namespace tilefuzz {

// The one of the result's symptoms or hazards that may be the same bug. Null where there is none.
const Symptom* find_like(const Result& result, const Symptom& symptom);

// It refers to the runner. Cases are run by `run`, where that is given.
using RunCase = std::function<Result(const Case& c)>;
Probe probe_for(Runner& runner, const Symptom& symptom, RunCase run = {});

// Whether each such failure costs a new executor on a GPU.
bool ends_executor(const Runner& runner, const Symptom& symptom);

// Less where a failing case is slow to run, or a case is dear to build.
Effort effort_for(const Runner& runner, const Symptom& symptom, bool runs_slowly);

enum class Repeats : uint8_t { alone, not_alone, no_finding };

// Runs it again. One that fails only now and then becomes `nondeterministic`, with as many runs as show that.
Repeats reproduce(Runner& runner, Failure& failure);

// As a template library does, and a JIT.
bool compiles_slowly(const Target& target);

}  // namespace tilefuzz
