// Guesses that a config has another bug than the one in hand, from what it leaves in wrong outputs. It runs nothing.
#pragma once

#include <map>
#include <set>

#include "fuzz/triage/failure.h"

namespace tilefuzz {

class ValueSorter {
 public:
  explicit ValueSorter(const Space& space) : space_(space) {}

  // Takes each failure in turn. Returns whether it should have an entry, and has none.
  bool add(const Failure& failure);

 private:
  // Any bug may leave zeros for some inputs, so a config is known by the widest sort among its first few mismatches.
  struct Config {
    int mismatches = 0;
    WrongValues widest = WrongValues::unclear;
    bool is_sorted = false;
  };

  const Space& space_;
  std::map<std::string, Config> configs_;  // By build key.
  std::set<WrongValues> sorts_;
};

}  // namespace tilefuzz
