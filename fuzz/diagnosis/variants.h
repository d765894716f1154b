// The common slips in decoding, routing and fused stages. Each is the right answer to a slightly different problem.
#pragma once

#include <functional>
#include <string>

#include "reference/problem/operands.h"

namespace tilefuzz {

struct Variant {
  std::string sentence;
  std::function<void(Problem&, Operands&)> change = [](Problem&, Operands&) {};
  // The rows of D that the sentence calls wrong outright, and makes no further claim about.
  std::function<bool(const Problem&, const Operands&, int64_t row)> excuses = [](const Problem&, const Operands&,
                                                                                 int64_t) { return false; };
};

// The plainest first.
std::vector<Variant> variants_of(const Problem& problem, int64_t tile_m);

}  // namespace tilefuzz
