// Pages that need no network. Each is one template, and its data as JSON.
#pragma once

#include "harness/model/summary.h"

namespace tilefuzz {

// It reads each finding's evidence from `out`, and does without what is not there.
std::string render_report(const Summary& summary, const fs::path& out);
// `view` is "lanes" or "outputs".
std::string render_map_page(const std::string& view, const Json& map);

}  // namespace tilefuzz
