// Which rows of A meet which matrix of B, over which k.
#pragma once

#include <span>
#include <vector>

#include "reference/problem/problem.h"

namespace tilefuzz {

// A run of the product's rows that one B serves: a member of the batch, a group, or a token's slot.
struct Segment {
  int64_t first_row;  // Counted through all the matrices.
  int64_t rows;
  int64_t b_matrix;
  int64_t first_a_line;
  int64_t first_k;
  int64_t end_k;
};

// In the order of their rows. Masked rows and absent experts have none.
std::vector<Segment> segments_of(const Problem& problem);
// The same, of a problem with experts, under another routing.
std::vector<Segment> segments_of(const Problem& problem, std::span<const int64_t> experts);

// The expert of each slot, as [token][slot], or -1. A token's are all different, and do not depend on m. Saved cases
// depend on every draw.
std::vector<int64_t> route(const Problem& problem);

// Moves the groups' ends, in proportion, until they fit the problem's extents.
void refit_groups(Problem& problem);

}  // namespace tilefuzz
