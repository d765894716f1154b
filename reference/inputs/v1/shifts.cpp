#include "reference/inputs/v1/shifts.h"

#include "reference/problem/decoder.h"

namespace tilefuzz::v1 {

std::vector<Lever> levers_of(const Problem& problem) {
  std::vector<Lever> levers;
  const auto add = [&](Role role, std::optional<Role> partner) {
    const TensorLayout layout = layout_of(role, problem);
    const Format& format = format_of(layout.type);
    if (!layout.present || format.is_integer() || format.is_table()) return;
    levers.push_back(partner ? Lever{role, *partner} : Lever{role});
  };
  const auto with_offsets = [&](Role operand, Role role) {
    return decoding_of(problem, operand).zero == Zero::offset ? std::optional(role) : std::nullopt;
  };
  for (const Role operand : {kB, kA})
    add(DecodingRoles::of(operand).super_scale, with_offsets(operand, DecodingRoles::of(operand).super_zero));
  for (const Role operand : {kB, kA})
    add(DecodingRoles::of(operand).scale, with_offsets(operand, DecodingRoles::of(operand).zero));
  for (const Role operand : {kA, kB}) add(operand, std::nullopt);
  return levers;
}

Lever addends_of(const Problem& problem) {
  Lever addends;
  if (problem.c_mode != CMode::none) addends.push_back(kC);
  if (problem.bias != Bias::none) addends.push_back(kBias);
  return addends;
}

Travel travel_of(const Operands& x, const Problem& problem, const Lever& lever) {
  constexpr int kAnyWay = 300;
  Travel travel{.down = -kAnyWay, .up = kAnyWay};
  for (const Role role : lever) {
    const Format& format = format_of(layout_of(role, problem).type);
    Operands::with_values(x, role, [&](const auto& values) {
      for (const double value : values) {
        if (value == 0) continue;
        const int exponent = exponent_of(value);
        const int up = exponent_of(format.max) - exponent;
        travel.down = std::max(travel.down, format.is_integer() ? 0 : std::min(format.min_exponent - exponent, 0));
        travel.up = std::min(travel.up, std::abs(value) * power_of_two(up) > format.max ? up - 1 : up);
      }
    });
  }
  return travel;
}

void shift(Operands& x, const Problem& problem, const Lever& lever, int exponent) {
  for (const Role role : lever) {
    const Format& format = format_of(layout_of(role, problem).type);
    const double largest = round_to(format_of(Type::f32), format.max, Rounding::down);
    Operands::with_values(x, role, [&]<class Real>(std::vector<Real>& values) {
      for (Real& value : values)
        value =
            static_cast<Real>(std::clamp(round_to(format, value * power_of_two(exponent)), format.lowest(), largest));
    });
  }
}

void shift_result(Operands& x, const Problem& problem, int exponent) {
  if (exponent == 0) return;
  for (Lever lever : levers_of(problem)) {
    std::ranges::copy(addends_of(problem), std::back_inserter(lever));
    const Travel travel = travel_of(x, problem, lever);
    if (exponent < travel.down || exponent > travel.up) continue;
    shift(x, problem, lever, exponent);
    return;
  }
}

}  // namespace tilefuzz::v1
