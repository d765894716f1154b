// One finding as text, for the terminal and for every report that quotes it.
#pragma once

#include <string>

#include "harness/model/finding.h"

namespace tilefuzz {

// All that is known of it, less where its files are.
std::string render_observation(const Finding& finding);

// The same, with how to replay it, and its reproducer. `out` is the folder that holds its files.
std::string render_finding(const Finding& finding, const fs::path& out);

// Of a failure that has yet to be shrunk.
std::string render_first_sight(const Finding& finding, const fs::path& out);

// The cases that its conditions were tested on, and how far they hold. Empty where none were.
std::string render_tested(const Finding& finding);
// "tile=64", or "a_type=i8 (with d_type=i32)".
std::string render_edge(const Finding::Edge& edge);

std::string replay_command_for(const Finding& finding, const fs::path& out);

// "4d7b02a2efe9 mismatch in mfma where ...". A known finding may have no title.
std::string id_and_title(const std::string& id, const std::string& title);

}  // namespace tilefuzz
