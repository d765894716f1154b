#include "fuzz/triage/value_sorter.h"

#include <algorithm>

namespace tilefuzz {

bool ValueSorter::add(const Failure& failure) {
  constexpr int kEnoughMismatches = 3;
  const Symptom& symptom = failure.symptom;
  if (symptom.kind != Kind::mismatch || symptom.follows_sites) return false;
  // The bugs before it have been measured, or given up.
  if (!failure.entry.empty()) {
    configs_.clear();
    sorts_.clear();
  }
  if (symptom.wrong_values == WrongValues::unclear) return false;

  Config& config = configs_[space_.build_key_at(space_.point_of(failure.c))];
  ++config.mismatches;
  config.widest = std::max(config.widest, symptom.wrong_values);
  if (config.is_sorted || config.mismatches < kEnoughMismatches || symptom.wrong_values != config.widest) return false;
  config.is_sorted = true;
  return sorts_.insert(config.widest).second && sorts_.size() > 1;
}

}  // namespace tilefuzz
