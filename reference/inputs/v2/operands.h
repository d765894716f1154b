// A recipe's inputs as numbers, for the reference.
#pragma once

#include "reference/inputs/v2/plan.h"

namespace tilefuzz::v2 {

// Fills operands that are blank.
void fill_operands(Operands& x, const Problem& problem, const Inputs& inputs);

// The problem's `groups` or `topk_ids`, as source_of reads them.
std::vector<int> table_of(const Problem& problem);

// A problem with one row, whose outputs are a few of a larger one's. It has the whole of K.
struct Excerpt {
  Problem problem;
  Operands operands;
};
// `row` counts through D's matrices, and is not one that must stay untouched.
Excerpt make_excerpt(const Plan& plan, const Problem& problem, std::span<const int> table, u32 row,
                     std::span<const u32> cols);

}  // namespace tilefuzz::v2
