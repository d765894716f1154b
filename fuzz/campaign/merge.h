// Joins the results of several runs, from what they stored alone.
#pragma once

#include <vector>

#include "base/json_file.h"

namespace tilefuzz {

// A summary.json or a progress file. Throws BadInput.
Json read_summary(const fs::path& path);

// Copies the findings' files to `out`, and returns the joint summary. A folder with no results is listed under `lost`.
// Throws BadInput where none has any.
Json merge_runs(const std::vector<fs::path>& folders, const fs::path& out);

}  // namespace tilefuzz
