// All that a program needs to repeat a case without tilefuzz.
#pragma once

#include "harness/run/runner.h"
#include "harness/space/case_file.h"

namespace tilefuzz {

// Its "extension" is that of the reproducer. Where there can be none, it has only "lacks", which says why.
Json record(Runner& runner, const Case& c, Kind kind);

}  // namespace tilefuzz
