// Version 1 of the encodings, one by one, and what they share. Saved cases depend on every draw here, and on its order.
#pragma once

#include "base/random.h"
#include "reference/inputs/encoding.h"
#include "reference/inputs/index_code.h"

namespace tilefuzz::v1 {

// Fills operands that are blank.
void encode(Operands& x, const Problem& problem, const Inputs& inputs);

void encode_cancelling(Operands& x, const Problem& problem, const Inputs& inputs);
void encode_wide(Operands& x, const Problem& problem, const Inputs& inputs);
void encode_identity(Operands& x, const Problem& problem, const Inputs& inputs);
void encode_bounded(Operands& x, const Problem& problem, const Inputs& inputs);
// Moves exact inputs' e8m0 scales far from 1, and as far as their ends.
void move_scales_far(Operands& x, const Problem& problem, const Inputs& inputs);
// Each encoding, for a problem that is not plain.
void encode_fused(Operands& x, const Problem& problem, const Inputs& inputs);

// The code that an identity encoding writes.
IndexCode index_code_of(const Operands& x, const Problem& problem, const Inputs& inputs);

// The values that scales are drawn from in the exact encodings. Each has three or more: two would force period 2.
enum class Alphabet : uint8_t { powers_of_two, small, rich };
std::span<const double> values_of(Alphabet alphabet);

// Draws the scales of A, then of B, so that neighbours differ, and so does their product along K.
void draw_scales(Operands& x, Alphabet for_a, Alphabet for_b, Random& random);

// What the epilogue costs of an exact result's room, in units of the result's smallest step.
struct EpilogueCost {
  double per_term;  // Multiplies each product.
  double addends;   // All that is added to the sum, at its largest.
};

// Draws the tensors of the epilogue's stages as small integers, where the result has `room` steps.
EpilogueCost draw_epilogue(Operands& x, const Problem& problem, double room, Random& random);

// Deals `terms` of the k to each line, tails first, so that the lines of a run and the runs of a campaign
// cover every k between them.
class KSelector {
 public:
  KSelector(int64_t k, int64_t terms, Random& random)
      : k_(k), stride_(k / std::max<int64_t>(terms, 1)), start_(random.one_in(2) ? 0 : random.below(k)) {}

  [[nodiscard]] int64_t k_of(int64_t line, int64_t term) const {
    return k_ - 1 - (start_ + line + term * stride_) % k_;
  }

 private:
  int64_t k_;
  int64_t stride_;
  int64_t start_;
};

inline double odd_part(double x) { return x == 0 ? 1 : std::abs(x) / lowest_bit(x); }

}  // namespace tilefuzz::v1
