// Sizes a recipe for a problem, so that every result is exact in d_type. Saved cases depend on every draw.
#pragma once

#include <optional>

#include "reference/inputs/encoding.h"
#include "reference/inputs/v2/bytes.h"
#include "reference/inputs/v2/exact.h"

namespace tilefuzz::v2 {

struct Plan {
  // No output has more units than this.
  static constexpr double kMostUnits = 0x1p30;

  Recipe recipe;
  Product product;
  // The powers of two that the recipe's integers are multiplied by.
  int a_scale_exponent;
  int b_scale_exponent;
  int weight_exponent;
  int unit_exponent;
  double d_scale;
};

// Nothing where version 2 has no recipe for the problem or the encoding, and so gives what version 1 does.
std::optional<Plan> make_plan(const Problem& problem, const Inputs& inputs);

// An input, but for the tables `groups` and `topk_ids`. For D it is what D starts as, where that is C.
Tensor describe_input(const Plan& plan, const Problem& problem, Role role);
// A tensor whose elements are all `value`.
Tensor describe_constant(const Problem& problem, Role role, double value);

}  // namespace tilefuzz::v2
