// Guesses that a mismatch is another bug than the one in hand, from what it left in its wrong outputs. It runs nothing.
#pragma once

#include <set>

#include "fuzz/triage/failure.h"

namespace tilefuzz {

class ValueSorter {
 public:
  explicit ValueSorter(const Space& space) : space_(space) {}

  // Takes each failure in turn. Returns whether it should have an entry, and has none.
  bool add(const Failure& failure);

 private:
  const Space& space_;
  std::set<WrongValues> seen_;
  std::set<std::string> build_keys_;
};

}  // namespace tilefuzz
