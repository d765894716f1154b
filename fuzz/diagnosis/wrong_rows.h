// The diagnosis of a case that is too large to probe term by term: where in D it goes wrong, and what begins there.
#pragma once

#include "harness/run/runner.h"

namespace tilefuzz {

// Sentences that hold for this very case. None where no output was wrong this time. Throws CaseEnded.
std::vector<std::string> describe_wrong_rows(Runner& runner, const Case& c);

}  // namespace tilefuzz
