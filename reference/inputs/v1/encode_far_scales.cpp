// An e8m0 scale reaches 2^-127 and 2^127. One operand's scales go there, or anywhere between, and the other inputs make
// up for as much of that as their types allow.
#include "reference/inputs/v1/encoders.h"
#include "reference/inputs/v1/shifts.h"

namespace tilefuzz::v1 {

void move_scales_far(Operands& x, const Problem& problem, const Inputs& inputs) {
  constexpr int kFarthestOfOthers = 100;  // So that no partial product leaves f32.
  constexpr int kFarthestOfOperands = 20;
  Random random(inputs.seed, 5);
  std::vector<Lever> levers = levers_of(problem);
  random.shuffle(levers);
  const auto far =
      std::ranges::find(levers, Type::e8m0, [&](const Lever& lever) { return layout_of(lever[0], problem).type; });
  if (far == levers.end()) return;

  const Travel travel = travel_of(x, problem, *far);
  int moved = static_cast<int>(random.between(travel.down, travel.up));
  if (random.one_in(2)) moved = random.one_in(2) ? travel.down : travel.up;
  shift(x, problem, *far, moved);
  levers.erase(far);

  // The operands go first: their sums must stay in range under either scale alone.
  const auto is_operand = [](const Lever& lever) { return info_of(lever[0]).use == Use::operand; };
  std::ranges::stable_partition(levers, is_operand);
  const bool has_other_scales = !std::ranges::all_of(levers, is_operand);
  for (const Lever& lever : levers) {
    const Travel own = travel_of(x, problem, lever);
    const int farthest = is_operand(lever) && has_other_scales ? kFarthestOfOperands : kFarthestOfOthers;
    const int back = std::clamp(-moved, std::max(own.down, -farthest), std::min(own.up, farthest));
    shift(x, problem, lever, back);
    moved += back;
  }
  if (moved == 0) return;
  for (const Role addend : addends_of(problem)) std::ranges::fill(x[addend], 0.0);
}

}  // namespace tilefuzz::v1
