// Identity encodings: one operand selects a single k for each output, and the other, or a scale, holds one digit of its
// own index.
#include "reference/inputs/v1/encoders.h"

namespace tilefuzz::v1 {
namespace {

bool indexes_a(Encoding encoding) { return encoding == Encoding::identity_a || encoding == Encoding::identity_a_scale; }

// With no scale, the operand itself holds the digits.
bool indexes_scale(const Factor& factor, Encoding encoding) {
  return factor.scaled() && (encoding == Encoding::identity_a_scale || encoding == Encoding::identity_b_scale);
}

}  // namespace

IndexCode index_code_of(const Operands& x, const Problem& problem, const Inputs& inputs) {
  const Factor& factor = indexes_a(inputs.encoding) ? x.a : x.b;
  const bool scale = indexes_scale(factor, inputs.encoding);
  const Format& format = format_of(scale ? factor.scale.type : factor.type);
  const double shown =
      std::min({inputs.sizing.room_in(problem.d.type), power_of_two(inputs.sizing.accumulator_bits) - 1, 255.0});

  std::vector<double> alphabet{1, 2};
  for (;;) {
    const double next = format.precision() == 1 ? 2 * alphabet.back() : alphabet.back() + 1;
    if (next * odd_part(problem.alpha) > shown || !is_exact_in(format, next)) break;
    alphabet.push_back(next);
  }
  return {std::move(alphabet), scale ? std::ssize(factor.scales) : std::ssize(factor.values)};
}

void encode_identity(Operands& x, const Problem& problem, const Inputs& inputs) {
  Factor& indexed = indexes_a(inputs.encoding) ? x.a : x.b;
  Factor& selector = indexes_a(inputs.encoding) ? x.b : x.a;
  const IndexCode code = index_code_of(x, problem, inputs);

  if (indexes_scale(indexed, inputs.encoding)) {
    std::ranges::fill(indexed.values, 1.0F);
    code.fill(indexed.scales, inputs.digit);
  } else {
    code.fill(indexed.values, inputs.digit);
  }

  if (problem.k == 0) return;
  Random random(inputs.seed, 3);
  const KSelector ks(problem.k, 1, random);
  for (int64_t line = 0; line < selector.all_lines(); ++line) selector.line(line)[ks.k_of(line, 0)] = 1;
}

}  // namespace tilefuzz::v1
