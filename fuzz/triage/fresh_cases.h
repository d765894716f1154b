// Draws cases on a chosen side of some conditions, to test them. It runs nothing.
#pragma once

#include "base/random.h"
#include "fuzz/triage/evidence.h"

namespace tilefuzz {

class FreshCases {
 public:
  // The conditions that a case is to meet, and the one that it is to break, if any.
  struct Side {
    std::vector<Condition> met;
    std::optional<Condition> broken;
  };

  FreshCases(const Evidence& evidence, const Effort& effort, Random& random, int64_t& builds_left)
      : evidence_(evidence), space_(evidence.space()), effort_(effort), random_(random), builds_left_(builds_left) {}

  // Each gives a case that has not been tried, or nothing. `base` is an index of the evidence.
  // With most of its keys drawn anew.
  std::optional<Case> draw(size_t base, const Side& side);
  // As like the base as that side allows.
  std::optional<Case> nearest(size_t base, const Side& side);
  // One in which a quantity lies strictly between two values, and as near to their middle as one key can bring it.
  std::optional<Case> between(size_t base, const Side& side, size_t quantity, int64_t low, int64_t high);

 private:
  Point draw_point(size_t base);
  Value draw_size(const Point& point, size_t key);
  void slide(Point& point, const Quantity& quantity, int64_t goal);
  std::optional<Case> solve(size_t base, Point wanted, const Side& side);
  bool is_affordable(size_t base, const Case& c);

  const Evidence& evidence_;
  const Space& space_;
  const Effort& effort_;
  Random& random_;
  int64_t& builds_left_;
};

}  // namespace tilefuzz
