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

// One line.
std::string render_hazard(const Hazard& hazard);

// "2 findings in 800 cases and 6.1 s".
std::string render_headline(const Summary& summary);

std::string render_summary(const Summary& summary);

}  // namespace tilefuzz
