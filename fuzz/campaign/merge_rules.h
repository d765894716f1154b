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

// Less each that has the site of another, or all of another's conditions. They are in the order that they were found.
std::vector<Finding> fold_findings(std::vector<Finding> findings);

template <class T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace tilefuzz
