// The slips that are common, and that a formula for an index would state badly or not at all.
#pragma once

#include "fuzz/diagnosis/prediction.h"

namespace tilefuzz {

struct Suspect {
  std::string sentence;
  // The tables outlive the model.
  std::function<Model(const InputTables& tables)> model_for;
};

// Those that a kernel could have for this problem, the plainest first: a factor that is ignored or doubled, stages out
// of order, a wrong leading dimension, and rows that take another group's or another matrix's operand.
std::vector<Suspect> suspects_for(const Problem& problem, int64_t tile_m);

}  // namespace tilefuzz
