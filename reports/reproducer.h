// One file that shows a finding without tilefuzz.
#pragma once

#include "harness/model/finding.h"

namespace tilefuzz {

// From the recording in its evidence, which lies in `out`.
std::string render_reproducer(const Finding& finding, const fs::path& out);

}  // namespace tilefuzz
