// A run as JUnit XML.
#pragma once

#include "base/json_file.h"

namespace tilefuzz {

// A test for each target, finding, known finding and gap. New findings are failures, gaps are errors, and known
// findings that have not passed are skipped.
std::string render_junit(const Json& summary, const fs::path& out);

}  // namespace tilefuzz
