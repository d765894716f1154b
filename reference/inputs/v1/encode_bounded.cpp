// Realistic and extreme values, for the error bound. The bound grows with the number of terms, so under a narrow
// accumulator one operand is sparse: a bound as large as the result checks nothing.
#include "reference/inputs/v1/encoders.h"
#include "reference/problem/epilogue.h"

namespace tilefuzz::v1 {
namespace {

// The binary exponent that one input's values gather around, and how far it may move.
struct Centre {
  int low;
  int high;
  int value;
};

Centre operand_centre(const Format& format) {
  if (format.is_integer()) return {.low = 0, .high = format.mantissa_bits, .value = format.mantissa_bits - 1};
  return {.low = format.min_exponent - 1, .high = exponent_of(format.max), .value = 0};
}

// Scales stay normal: what hardware makes of a subnormal one is not specified.
Centre scale_centre(const Factor& factor) {
  if (!factor.scaled()) return {.low = 0, .high = 0, .value = 0};
  const Format& format = format_of(factor.scale.type);
  return {.low = std::max(format.min_exponent + 1, -30), .high = std::min(exponent_of(format.max) - 1, 30), .value = 0};
}

int draw_end_or_between(int low, int high, Random& random) {
  const int64_t choice = random.below(3);
  if (choice == 0) return static_cast<int>(random.between(low, high));
  return choice == 1 ? low : high;
}

double draw_value(const Format& format, int centre, bool extreme, Random& random) {
  const int jitter = extreme ? static_cast<int>(random.between(-3, 1)) : 0;
  return std::clamp(round_to(format, random.normal() * power_of_two(centre + jitter)), format.lowest(), format.max);
}

void draw_scales_around(Factor& factor, int centre, Random& random) {
  if (!factor.scaled()) return;
  const Format& format = format_of(factor.scale.type);
  for (double& scale : factor.scales) {
    const double step = power_of_two(centre - static_cast<int>(random.below(2)));
    scale = round_to(format, (1 + random.unit()) * step);
  }
}

}  // namespace

void encode_bounded(Operands& x, const Problem& problem, const Inputs& inputs) {
  Random random(inputs.seed, 4);
  const bool extreme = inputs.encoding == Encoding::bounded_extreme;
  const Format& output = format_of(problem.d.type);
  const int64_t terms = std::min(problem.k, int64_t{1} << std::max(inputs.sizing.accumulator_bits / 2 - 2, 0));
  const int growth = static_cast<int>(std::bit_width(static_cast<uint64_t>(terms))) / 2;

  std::array<Centre, 4> centres{scale_centre(x.a), scale_centre(x.b), operand_centre(format_of(x.a.type)),
                                operand_centre(format_of(x.b.type))};
  const auto result = [&] {
    return growth + centres[0].value + centres[1].value + centres[2].value + centres[3].value;
  };

  // Aim the result at the ends of the output's range, or else keep it well inside.
  const int top = exponent_of(std::min(output.max, format_of(inputs.sizing.range).max));
  int aim = std::min(result(), top - 3 - (output.max > 1000 ? growth : 0));
  if (extreme) {
    for (Centre& centre : centres) centre.value = draw_end_or_between(centre.low, centre.high, random);
    aim =
        draw_end_or_between(output.is_integer() ? 0 : std::max(output.min_exponent, -100), std::min(top, 100), random);
  }
  const int64_t first = extreme ? random.below(4) : 0;
  for (int64_t i = 0; i < 4; ++i) {
    Centre& centre = centres[(first + i) % 4];
    centre.value = std::clamp(centre.value + aim - result(), centre.low, centre.high);
  }

  draw_scales_around(x.a, centres[0].value, random);
  draw_scales_around(x.b, centres[1].value, random);
  const Factor* sparse = random.one_in(2) ? &x.a : &x.b;
  const KSelector ks(problem.k, terms, random);
  for (Factor* factor : {&x.a, &x.b}) {
    const Format& format = format_of(factor->type);
    const int centre = centres[factor == &x.a ? 2 : 3].value;
    const double largest = round_to(format_of(Type::f32), format.max, Rounding::down);
    const auto draw = [&] {
      return static_cast<float>(std::min(draw_value(format, centre, extreme, random), largest));
    };
    for (int64_t index = 0; index < factor->all_lines(); ++index) {
      const std::span<float> line = factor->line(index);
      if (factor == sparse && terms < problem.k) {
        for (int64_t i = 0; i < terms; ++i) line[ks.k_of(index, i)] = draw();
      } else {
        std::ranges::generate(line, draw);
      }
    }
  }

  const int addend = std::min(result(), top) - 1;
  for (const Stage& stage : epilogue_of(problem)) {
    if (!stage.tensor) continue;
    const Format& format = format_of(layout_of(*stage.tensor, problem).type);
    const bool adds = stage.operation == Stage::Operation::add;
    for (double& value : x[*stage.tensor])
      value = adds ? draw_value(format, addend, extreme, random) : round_to(format, 0.5 + random.unit());
  }
}

}  // namespace tilefuzz::v1
