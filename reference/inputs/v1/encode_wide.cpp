// Small integers leave an operand's low bits untested. Here one operand uses every bit that the result can show,
// and the other is +-1 at as many k as there is room for.
#include "base/vectorised.h"
#include "reference/inputs/v1/encoders.h"

namespace tilefuzz::v1 {
namespace {

// Returns the largest value, in steps of the smallest.
double fill_wide(Factor& factor, double room, int operand_bits, Random& random) {
  const Format& format = format_of(factor.type);
  const double smallest = power_of_two(format.min_exponent - format.mantissa_bits);
  if (format.bits <= 8 && -format.lowest() / smallest <= room) {
    for (float& value : factor.values) {
      do {
        value = static_cast<float>(decode(format, static_cast<uint32_t>(random.below(int64_t{1} << format.bits))));
      } while (value == 0 || !std::isfinite(value));
    }
    return -format.lowest() / smallest;
  }
  const double largest = std::max(1.0, std::min({room, format.max_count(), power_of_two(std::min(operand_bits, 24))}));
  random = vectorised([&factor, count = static_cast<uint32_t>(largest), random] {
    Random stream = random;
    for (float& value : factor.values) {
      const int32_t size = 1 + static_cast<int32_t>(stream.below_32_bits(count));
      value = static_cast<float>(stream.next() >> 63 == 0 ? size : -size);
    }
    return stream;
  });
  return largest;
}

}  // namespace

void encode_wide(Operands& x, const Problem& problem, const Inputs& inputs) {
  Random random(inputs.seed, 2);
  const double steps = std::min({inputs.sizing.room_in(problem.d.type),
                                 power_of_two(inputs.sizing.accumulator_bits) - 1, format_of(inputs.sizing.range).max});
  const EpilogueCost epilogue = draw_epilogue(x, problem, steps, random);
  draw_scales(x, Alphabet::powers_of_two, Alphabet::powers_of_two, random);

  // A power-of-two scale costs a lone term nothing, but spreads it from other terms and from the addends.
  const auto spread = [](const Factor& factor) { return factor.scaled() ? 4.0 : 1.0; };
  const double room = (steps - epilogue.addends) / epilogue.per_term;
  const double shared_room = room / (spread(x.a) * spread(x.b));

  const bool a_is_wide = inputs.encoding == Encoding::exact_wide_a;
  const double largest =
      fill_wide(a_is_wide ? x.a : x.b, epilogue.addends == 0 ? room : shared_room, inputs.sizing.operand_bits, random);

  Factor& sparse = a_is_wide ? x.b : x.a;
  const int64_t terms = std::min(problem.k, static_cast<int64_t>(std::max(1.0, shared_room / largest)));
  const KSelector ks(problem.k, terms, random);
  for (int64_t line = 0; line < sparse.all_lines(); ++line) {
    for (int64_t term = 0; term < terms; ++term)
      sparse.line(line)[ks.k_of(line, term)] = static_cast<float>(random.sign());
  }
}

}  // namespace tilefuzz::v1
