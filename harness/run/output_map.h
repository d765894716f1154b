// Which of a case's outputs are wrong, and on the emulator who stored each.
#pragma once

#include "harness/run/runner.h"
#include "harness/space/case_file.h"

namespace tilefuzz {

enum class OutputDetail : uint8_t { excerpt, whole };

// As docs/formats.md describes it. An excerpt is the corner of the first tile that has a wrong output. Throws
// CaseEnded.
Json map_outputs(Runner& runner, const Case& c, OutputDetail detail);

}  // namespace tilefuzz
