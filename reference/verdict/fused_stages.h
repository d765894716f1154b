// The stages that follow the bias: the activation and its gate, routing weights, the sum over a token's experts,
// d_scale, and a quantised output. Internal to reference/.
#pragma once

#include "reference/verdict/interval.h"

namespace tilefuzz {

// One number on its way to an output.
struct Bounds {
  double value = 0;  // The reference.
  Interval proof;    // All that a correct kernel may have.
  Interval aim;      // The same, if its sums of products were exact.
  // Of the terms of a sum that no activation has touched: their sizes' sum, and what divides them all.
  double size = 0;
  double step = kInfinity;
};

struct FusedOutputs {
  std::vector<Bounds> d;
  std::vector<Bounds> out_scale;
};

// `sums` are [row][n]. The results are still to be rounded to their types.
FusedOutputs apply_fused_stages(const Problem& problem, const Operands& x, const Numerics& numerics,
                                std::vector<Bounds> sums);

}  // namespace tilefuzz
