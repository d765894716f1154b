// One sentence of a rule: what happens to one input, in one region of the product's terms.
#pragma once

#include "fuzz/diagnosis/observations.h"

namespace tilefuzz {

struct Clause {
  Role input;
  Effect effect;
  Region region;
  Region::Frame frame = Region::Frame::problem;
  std::array<Formula, 2> shift;  // From the right entry to the other.
  bool is_xor = false;           // The shifts flip bits, as a swizzle does, and are not added.
  bool is_clamped = false;       // To the last line.
  int64_t times = 0;

  [[nodiscard]] Entry entry_at(const InputTables& tables, const Coordinates& at) const;
  [[nodiscard]] std::string text(const InputTables& tables) const;
};

// The first few wrong observations of each input, in the same words. The terms that one output lacks share a row.
std::vector<std::string> tabulate(const Observations& observations, const InputTables& tables);

}  // namespace tilefuzz
