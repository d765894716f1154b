// Multiplies inputs by powers of two, which moves a result and leaves it exact.
#pragma once

#include <span>

#include "reference/problem/operands.h"

namespace tilefuzz::v1 {

// Tensors that, multiplied together, multiply every sum of products.
using Lever = std::vector<Role>;

// Those of floats, by preference: super-scales, scales, and the operands' own values.
std::vector<Lever> levers_of(const Problem& problem);
Lever addends_of(const Problem& problem);

// The exponents by which the tensors can move, with each value still normal in its type.
struct Travel {
  int down;
  int up;
};
Travel travel_of(const Operands& x, const Problem& problem, const Lever& lever);

// Values that leave their type are rounded, and held within it.
void shift(Operands& x, const Problem& problem, const Lever& lever, int exponent);

// Moves the sums and their addends, if some lever can do that exactly.
void shift_result(Operands& x, const Problem& problem, int exponent);

}  // namespace tilefuzz::v1
