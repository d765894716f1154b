#include "fuzz/triage/value_sorter.h"

namespace tilefuzz {

// One bug may move rows in a whole tile and leave zeros in a partial one. So all that one config shows counts as one.
bool ValueSorter::add(const Failure& failure) {
  const Symptom& symptom = failure.symptom;
  if (symptom.kind != Kind::mismatch || symptom.follows_sites) return false;
  const std::string build_key = space_.build_key_at(space_.point_of(failure.c));
  if (!failure.entry.empty()) {
    seen_.clear();
    build_keys_ = {build_key};
  }
  if (symptom.wrong_values == WrongValues::unclear) return false;
  const bool is_new_config = build_keys_.insert(build_key).second;
  const bool has_new_values = seen_.insert(symptom.wrong_values).second;
  return is_new_config && has_new_values && seen_.size() > 1;
}

}  // namespace tilefuzz
