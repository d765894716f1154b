#include "reference/inputs/encoding.h"

#include "reference/inputs/v1/encoders.h"
#include "reference/inputs/v2/operands.h"

namespace tilefuzz {

Operands make_operands(const Problem& problem, const Inputs& inputs) {
  static constexpr std::array kVersions{v1::encode, v2::fill_operands};
  static_assert(kVersions.size() == kEncodingVersion);
  Operands x(problem);
  kVersions.at(inputs.version - 1)(x, problem, inputs);
  return x;
}

}  // namespace tilefuzz
