// Joins the results of several runs, from what they stored alone.
#pragma once

#include <vector>

#include "harness/model/summary.h"

namespace tilefuzz {

// Copies the findings' files to `out`, and returns the joint summary. A folder with no results is listed among its
// damaged runs. Throws BadInput where none has any.
Summary merge_runs(const std::vector<fs::path>& folders, const fs::path& out);

}  // namespace tilefuzz
