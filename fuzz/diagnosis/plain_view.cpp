#include "fuzz/diagnosis/plain_view.h"

#include "reference/problem/activation.h"
#include "reference/problem/decoder.h"

namespace tilefuzz {
namespace {

double zero_of(const Problem& p, Role operand) {
  return decoding_of(p, operand).zero == Zero::midpoint ? midpoint_of(format_of(layout_of(operand, p).type)) : 0;
}

bool holds(const Problem& p, Role operand, double value) {
  const Format& format = format_of(layout_of(operand, p).type);
  return !format.is_table() && is_exact_in(format, value + zero_of(p, operand));
}

bool has_view(const Problem& p) {
  const Activation& activation = p.activation;
  const bool stays_positive = activation.function == Function::none || (p.alpha > 0 && p.beta >= 0);
  const bool has_one_row_each =
      p.experts.top_k == 1 && p.experts.absent == Absent::none && p.grouping == Grouping::along_m;
  const bool has_one_sum_each =
      activation.gate == Gate::none && activation.clamp == 0 && !p.out_scale.granularity.present();
  return stays_positive && has_one_row_each && has_one_sum_each && holds(p, kA, 4) && holds(p, kB, 4) &&
         p.bias != Bias::expert && !(p.d_scale && p.has_fused_stages());
}

// The positive number at which a function has this value.
double invert(Function function, double value) {
  if (function == Function::none || !(value > 0) || std::isinf(value)) return value;
  double low = 0;
  double high = value + 1;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (info_of(function).value(middle) < value ? low : high) = middle;
  }
  return high;
}

// A quantised A and an activation leave small errors. Every true sum is a multiple of the unit.
Measure through(const Measure& measure, const Problem& p) {
  double unit = p.d_scale ? 0.25 : 1;
  for (const double factor : {p.alpha, p.beta}) unit *= factor == 0 ? 1 : std::min(lowest_bit(factor), 1.0);
  const bool is_inexact = p.a_quantised.type || p.activation.function != Function::none;
  return [=](const Operands& plain, std::optional<double> prefill) {
    Operands x = plain;
    for (const Role operand : {kA, kB}) {
      for (float& code : x.factor(operand).values) code += static_cast<float>(zero_of(p, operand));
    }
    std::vector<double> seen = measure(x, prefill);
    for (double& value : seen) {
      if (is_inexact && value != prefill) value = std::rint(invert(p.activation.function, value) / unit) * unit + 0.0;
    }
    return seen;
  };
}

}  // namespace

std::optional<ProbeCase> plain_view(const ProbeCase& probe) {
  constexpr double kRoomBesideErrors = 128;
  const Problem& p = probe.problem;
  if (p.is_plain()) return probe;
  if (!has_view(p)) return std::nullopt;
  ProbeCase view{.problem = p,
                 .measure = through(probe.measure, p),
                 .measure_with_zero_padding = through(probe.measure_with_zero_padding, p),
                 .room = std::min(probe.room, kRoomBesideErrors),
                 .takes_negatives = p.activation.function == Function::none && holds(p, kA, -2) && holds(p, kB, -2)};
  view.problem.activation = {};
  return view;
}

}  // namespace tilefuzz
