// What a run did not cover.
#pragma once

#include "harness/model/summary.h"

namespace tilefuzz {

// A sentence for each thing that a run was asked to check, and did not. With any of these, it is not called clean.
std::vector<std::string> list_not_checked(const Summary& summary);

// What even a clean run says nothing of. Sizes and configs are named only `with_coverage`, as a campaign has.
std::vector<std::string> list_not_tested(const TargetSummary& target, bool with_coverage);

// Whether the run drew its own cases.
inline bool has_coverage(const Summary& summary) {
  return summary.command == RunKind::fuzz || summary.command == RunKind::merge;
}

// A line for each band of sizes, with its share of the device's time.
std::string render_sizes(const TargetSummary& target);

}  // namespace tilefuzz
