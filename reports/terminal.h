// A run as text.
#pragma once

#include <string>
#include <vector>

#include "harness/model/summary.h"

namespace tilefuzz {

// "mfma on emu:gfx950 (emulated)".
std::string render_target_and_device(const TargetSummary& target);

// One line, without its newline.
std::string render_progress(const TargetSummary& target, double seconds, int64_t findings, bool shrinking);

// A sentence for each thing that a run was asked to check, and did not.
std::vector<std::string> list_not_checked(const Summary& summary);

// "2 findings in 800 cases and 6.1 s".
std::string render_headline(const Summary& summary);

std::string render_summary(const Summary& summary);

}  // namespace tilefuzz
