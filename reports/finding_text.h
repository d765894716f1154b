// One finding as text, for the terminal and for every report that quotes it.
#pragma once

#include <string>

#include "harness/model/finding.h"

namespace tilefuzz {

// All that is known of it, less where its files are.
std::string render_observation(const Finding& finding);

// The same, with how to replay it, and its reproducer. `out` is the folder that holds its files.
std::string render_finding(const Finding& finding, const fs::path& out);

std::string replay_command_for(const Finding& finding, const fs::path& out);

// "4d7b02a2efe9 mismatch in mfma where ...". A known finding may have no title.
std::string id_and_title(const std::string& id, const std::string& title);

}  // namespace tilefuzz
