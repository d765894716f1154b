// One condition on one quantity, and all the conditions that hold for some given values.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "fuzz/triage/quantities.h"

namespace tilefuzz {

struct Condition {
  enum class Form : uint8_t { above, at_most, equal, unequal, among, residue, other_residue, is_true };

  size_t quantity = 0;
  Form form = Form::equal;
  int64_t value = 0;    // Of a residue, the lowest.
  int64_t highest = 0;  // Of a residue.
  int64_t modulus = 0;
  std::vector<int64_t> values;  // For `among`, ascending.
  double cost = 0;

  [[nodiscard]] bool holds(int64_t x) const;
  [[nodiscard]] bool is_threshold() const { return form == Form::above || form == Form::at_most; }
  // As an expression, such as "k % 32 != 0".
  [[nodiscard]] std::string text(const Quantity& of) const;

  bool operator==(const Condition&) const = default;
};

// The values that one quantity had. Both lists ascend, and have no repeats.
struct SeenValues {
  std::vector<int64_t> failing;
  std::vector<int64_t> only_passing;
};

// The tightest condition of each form that holds for every failing value.
std::vector<Condition> candidate_conditions(size_t index, const Quantity& quantity, const SeenValues& seen);

}  // namespace tilefuzz
