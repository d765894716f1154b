// A run as JUnit XML.
#pragma once

#include "harness/model/summary.h"

namespace tilefuzz {

// A test for each target, finding, known finding and thing that was not checked. New findings are failures, what was
// not checked is an error, and known findings that have not passed are skipped.
std::string render_junit(const Summary& summary, const fs::path& out);

}  // namespace tilefuzz
