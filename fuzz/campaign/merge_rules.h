// What is the same in two runs' results, and how it adds up.
#pragma once

#include <algorithm>
#include <vector>

#include "harness/model/summary.h"

namespace tilefuzz {

// Each adds `more` to the entry that it is the same as, or else appends it.
void merge_into(std::vector<TargetSummary>& targets, const TargetSummary& more);
void merge_into(std::vector<Hazard>& hazards, const Hazard& more);
void merge_into(std::vector<KnownOutcome>& known, const KnownOutcome& more);
// A finding is the same as one with fewer conditions, so those must come first.
void merge_into(std::vector<Finding>& findings, const Finding& more);

template <class T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace tilefuzz
