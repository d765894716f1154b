// Values as a model has them, and the same with one kind of input moved anywhere in its type's range. As for plain
// problems, one operand is sparse where the accumulator is narrow.
#include "reference/inputs/v1/fused/fused.h"
#include "reference/inputs/v1/shifts.h"

namespace tilefuzz::v1 {
namespace {

double held(const Format& format, double x) { return std::clamp(round_to(format, x), format.lowest(), format.max); }

bool has_even_codes(const Format& format) { return format.is_integer() || format.is_table() || format.bits < 8; }

// Of about `size`, or any code of an integer type. Returns their usual size.
double draw_multipliers(std::vector<double>& values, Type type, double size, Random& random) {
  const Format& format = format_of(type);
  const double largest = std::min(format.max, 127.0);
  for (double& value : values) {
    if (format.is_integer()) {
      value = static_cast<double>(random.between(1, static_cast<int64_t>(largest)));
      value *= format.is_unsigned() ? 1 : random.sign();
    } else {
      value = std::max(held(format, size * (0.5 + 1.5 * random.unit())), format.min_normal());
    }
  }
  return format.is_integer() ? largest / 2 : size;
}

// Scales bring an operand's values to about 1.
void draw_decoder(Operands& x, const Problem& problem, Role operand, Random& random) {
  const DecodingRoles roles = DecodingRoles::of(operand);
  const Decoding& decoding = decoding_of(problem, operand);
  Factor& factor = x.factor(operand);
  const Format& format = format_of(factor.type);
  const double largest = std::min(format.max, 255.0);
  const double code_size = has_even_codes(format) ? largest / 2 : 1;
  if (decoding.is_permuted) random.shuffle(x[kGIdx]);
  const double scale_size =
      factor.scaled() ? draw_multipliers(factor.scales, factor.scale.type, 1 / code_size, random) : 1;
  draw_multipliers(x[roles.super_scale], decoding.super_scale.type, 1 / (code_size * scale_size), random);
  if (decoding.zero == Zero::integer) {
    for (double& zero : x[roles.zero])
      zero = static_cast<double>(
          random.between(static_cast<int64_t>(std::max(format.lowest(), -255.0)), static_cast<int64_t>(largest)));
  }
  if (decoding.zero != Zero::offset) return;
  const double offset_size = draw_multipliers(x[roles.zero], factor.scale.type, 1, random);
  draw_multipliers(x[roles.super_zero], decoding.super_scale.type, 1 / offset_size, random);
  for (double& value : x[format_of(factor.scale.type).is_unsigned() ? roles.super_zero : roles.zero]) value = -value;
}

void draw_values(Factor& factor, int64_t terms, Random& random) {
  const Format& format = format_of(factor.type);
  const std::vector<double> codes = codes_of(format);
  const auto draw = [&] {
    return static_cast<float>(has_even_codes(format) ? random.pick(codes) : held(format, random.normal()));
  };
  if (terms == factor.k) {
    std::ranges::generate(factor.values, draw);
    return;
  }
  const KSelector ks(factor.k, terms, random);
  for (int64_t line = 0; line < factor.all_lines(); ++line) {
    for (int64_t i = 0; i < terms; ++i) {
      const float value = draw();
      factor.line(line)[ks.k_of(line, i)] = value;
    }
  }
}

// Half of them stay within f16's range, where kernels often keep what they work out on the way.
int draw_exponent(const Travel& travel, Random& random) {
  const int farthest = random.one_in(2) ? 14 : 100;
  const int down = std::max(travel.down, -farthest);
  const int up = std::min(travel.up, farthest);
  if (random.one_in(2)) return static_cast<int>(random.between(down, up));
  return random.one_in(2) ? down : up - static_cast<int>(random.below(3));
}

}  // namespace

void encode_realistic(Operands& x, const Problem& problem, const Inputs& inputs) {
  Random random(inputs.seed, 10);
  const int64_t terms = std::min(problem.k, int64_t{1} << std::max(inputs.sizing.accumulator_bits / 2 - 2, 0));
  for (const Role operand : {kA, kB}) {
    draw_decoder(x, problem, operand, random);
    draw_values(x.factor(operand), operand == x.sliced ? terms : problem.k, random);
  }
  const double size = std::sqrt(static_cast<double>(terms));
  for (const Role addend : addends_of(problem)) {
    for (double& value : x[addend]) value = held(format_of(layout_of(addend, problem).type), size * random.normal());
  }
  for (double& value : x[kDScale]) value = held(format_of(Type::f32), 0.5 + random.unit());

  std::vector<Lever> levers = levers_of(problem);
  if (levers.empty()) return;
  const auto move = [&](const Lever& lever, int exponent) {
    const Travel travel = travel_of(x, problem, lever);
    // An operand's smallest values may become subnormal. A scale's may not.
    const bool is_operand = info_of(lever[0]).use == Use::operand;
    exponent = std::min(is_operand ? exponent : std::max(exponent, travel.down), travel.up);
    shift(x, problem, lever, exponent);
    return exponent;
  };
  int moved = 0;
  if (inputs.encoding == Encoding::bounded_extreme) {
    random.shuffle(levers);
    moved = move(levers.front(), draw_exponent(travel_of(x, problem, levers.front()), random));
    if (levers.size() > 1 && random.one_in(2)) moved += move(levers.back(), -moved);
  } else if (problem.activation != Activation{} && size > 0) {
    moved = move(levers.front(), exponent_of(4 / size));
  }
  shift(x, problem, addends_of(problem), moved);
}

}  // namespace tilefuzz::v1
