// All that a program needs to repeat a case without tilefuzz.
#pragma once

#include "harness/case_file.h"
#include "harness/runner.h"

namespace tilefuzz {

// Its "extension" is that of the reproducer. Where there can be none, it has only "lacks", which says why.
Json record(Runner& runner, const Case& c, Kind kind);

}  // namespace tilefuzz
