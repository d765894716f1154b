// One file that shows a finding without tilefuzz.
#pragma once

#include "harness/space/case_file.h"

namespace tilefuzz {

// From a finding's entry in the summary, its case file, and the recording in its evidence.
std::string render_reproducer(const Json& finding, const Json& c, const Json& recording);

}  // namespace tilefuzz
