#include "reference/inputs/v1/fused/fused.h"
#include "reference/inputs/v1/shifts.h"
#include "reference/problem/activation.h"

namespace tilefuzz::v1 {
namespace {

bool has_whole_outputs(const Problem& p) {
  return format_of(p.d.type).is_integer() && !p.out_scale.granularity.present();
}

// Routing weights, and a d_scale that comes after a fused stage.
void draw_late_factors(Operands& x, const Problem& problem, const Inputs& inputs) {
  Random random(inputs.seed, 6);
  const bool is_realistic = is_bounded(inputs.encoding) && !has_whole_outputs(problem);
  const double unit = has_whole_outputs(problem) ? 1 : 0.25;
  const auto realistic = [&] { return round_to(format_of(Type::f32), (1 + 15 * random.unit()) / 16); };
  draw_unlike_neighbours(x[kTopkWeights], problem.experts.top_k, [&](int64_t) {
    return is_realistic ? realistic() : unit * static_cast<double>(random.between(1, 3));
  });
  if (!problem.d_scale || !problem.has_fused_stages()) return;
  x[kDScale].front() = is_realistic ? realistic() : random.pick(std::array{2.0, 2 * unit});
}

bool holds(const Format& format, SpecialValues special) {
  if (special == SpecialValues::nan) return format.has_nan();
  if (special == SpecialValues::infinity) return format.specials == Specials::ieee;
  return !format.is_integer() && !format.is_table() && format.specials != Specials::fnuz;
}

// So few that most outputs stay finite, and are judged as ever. A line's last value is often one.
void add_special_values(Operands& x, const Problem& problem, const Inputs& inputs) {
  const SpecialValues special = problem.special_values;
  if (special == SpecialValues::none) return;
  Random random(inputs.seed, 7);
  // In a tiny problem they leave nothing else to judge, and any other bug would seem to end there.
  if ((problem.outputs() <= 4 || problem.k <= 2) && random.one_in(2)) return;
  std::vector<Factor*> factors;
  for (Factor* factor : {&x.a, &x.b}) {
    if (holds(format_of(factor->type), special) && !factor->values.empty()) factors.push_back(factor);
  }
  for (int64_t count = factors.empty() ? 0 : random.between(1, 2); count > 0; --count) {
    Factor& factor = *random.pick(factors);
    const std::span<float> line = factor.line(random.below(factor.all_lines()));
    float& value = random.one_in(4) ? line.back() : line[random.below(factor.k)];
    if (special == SpecialValues::nan) value = NAN;
    if (special == SpecialValues::infinity) value = static_cast<float>(random.sign()) * INFINITY;
    if (special != SpecialValues::negative_zero) continue;
    value = 0;
    std::ranges::replace(factor.values, 0.0F, -0.0F);
  }
}

}  // namespace

double room_of(const Problem& problem, const Sizing& sizing) {
  constexpr double kBetweenStages = 256;  // What bf16 holds.
  constexpr double kUnderActivation = 16;
  double room = sizing.room_in(problem.d.type);
  if (problem.out_scale.granularity.present()) room /= 12;
  if (problem.has_fused_stages() && !has_whole_outputs(problem)) room = std::min(room, kBetweenStages);
  if (problem.activation != Activation{})
    room = std::min(room, kUnderActivation / (problem.activation.gate == Gate::none ? 1 : 2));
  if (problem.experts.is_weighted) room /= 3;
  if (problem.experts.is_summed) room /= static_cast<double>(problem.experts.top_k);
  return room;
}

void aim_at_activation(Operands& x, const Problem& problem, double peak, bool passes_clamp) {
  if (problem.activation == Activation{} || has_whole_outputs(problem) || peak == 0) return;
  const double clamp = problem.activation.clamp;
  // From 2 up, a smooth function is so nearly its input that leaving it out would not show.
  const bool aims_at_bend =
      !passes_clamp && info_of(problem.activation.function).is_approximated() && format_of(problem.d.type).bits >= 16;
  double wanted = aims_at_bend ? 1 : 8;
  if (clamp > 0) wanted = passes_clamp ? 8 * clamp : std::min(wanted, 0.75 * clamp);
  shift_result(x, problem, exponent_of(wanted / peak));
}

void encode_fused(Operands& x, const Problem& problem, const Inputs& inputs) {
  switch (inputs.encoding) {
    case Encoding::exact:
    case Encoding::exact_one_sign:
    case Encoding::exact_far_scales: encode_paired(x, problem, inputs); break;
    case Encoding::bounded_normal:
    case Encoding::bounded_extreme: encode_realistic(x, problem, inputs); break;
    default: encode_every_code(x, problem, inputs); break;
  }
  draw_late_factors(x, problem, inputs);
  add_special_values(x, problem, inputs);
}

}  // namespace tilefuzz::v1
