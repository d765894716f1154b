// The main encoding: dense small integers whose terms cancel in far-apart pairs, all but a few, so that the result
// is exact in d_type and any lost term shows. The sizes chosen here only aim at exactness; expect() proves it.
#include <numeric>

#include "base/vectorised.h"
#include "reference/inputs/v1/encoders.h"

namespace tilefuzz::v1 {
namespace {

// How large one factor's values and scales may be.
struct Side {
  const Factor* factor;
  bool spread_is_free;  // A power-of-two scale that is applied once, to a sum that nothing is added to.
  int64_t smallest;
  int64_t largest;
  Alphabet alphabet;

  [[nodiscard]] double scale_cost(Alphabet with) const {
    if (!factor->scaled() || (with == Alphabet::powers_of_two && spread_is_free)) return 1;
    return values_of(with).back();
  }
  [[nodiscard]] double cost() const { return static_cast<double>(largest) * scale_cost(alphabet); }

  // To cancel across K blocks, each of a pair is multiplied by its partner's scale, less their common factor.
  [[nodiscard]] double partner_factor() const { return factor->scale_k > 1 ? values_of(alphabet).back() : 1; }
  [[nodiscard]] double paired_cost() const {
    constexpr std::array<double, 3> kLargestLcm{4, 6, 35};
    return factor->scale_k > 1 ? static_cast<double>(largest) * kLargestLcm[static_cast<size_t>(alphabet)] : cost();
  }
  [[nodiscard]] bool holds_partners() const {
    return static_cast<double>(largest) * partner_factor() <= format_of(factor->type).max_count();
  }

  // Each returns false where nothing is left to give up.
  bool shrink_values() {
    if (largest == 1) return false;
    largest = largest > 3 ? 3 : largest - 1;
    return true;
  }
  bool shrink_scales() {
    if (!factor->scaled() || alphabet == Alphabet::powers_of_two) return false;
    const auto next = static_cast<Alphabet>(static_cast<int>(alphabet) - 1);
    if (scale_cost(next) > scale_cost(alphabet)) return false;
    alphabet = next;
    return true;
  }
};

struct Plan {
  Side a;
  Side b;
  int64_t unpaired;
};

Side richest_side(const Factor& factor, const EpilogueCost& epilogue, Random& random) {
  const auto holds = static_cast<int64_t>(format_of(factor.type).max_count());
  const bool any_mantissa = format_of(factor.scale.type).precision() >= 3;
  return {.factor = &factor,
          .spread_is_free = factor.scale_k == 1 && epilogue.addends == 0,
          .smallest = 1,
          .largest = std::min<int64_t>(random.one_in(3) ? 7 : 3, holds),
          .alphabet = any_mantissa ? Alphabet::rich : Alphabet::powers_of_two};
}

// Starts from the richest values, and gives them up at random until a few terms fit the result and one fits the
// accumulator.
Plan make_plan(const Operands& x, const Inputs& inputs, double result, const EpilogueCost& epilogue, Random& random) {
  Plan plan{.a = richest_side(x.a, epilogue, random), .b = richest_side(x.b, epilogue, random), .unpaired = x.a.k};
  const auto k = static_cast<double>(x.a.k);
  const double result_room = (result - epilogue.addends) / epilogue.per_term;
  const double accumulator_room =
      (power_of_two(inputs.sizing.accumulator_bits) - 1 - epilogue.addends) / epilogue.per_term;

  // An i32 sum that passes through f32 shows only under large terms of one sign.
  const double large_term = 127.0 * 127 * plan.a.scale_cost(plan.a.alphabet) * plan.b.scale_cost(plan.b.alphabet);
  if (inputs.encoding == Encoding::exact_one_sign && x.a.type == Type::i8 && x.b.type == Type::i8 &&
      k * large_term <= std::min(result_room, accumulator_room)) {
    plan.a.smallest = plan.b.smallest = 100;
    plan.a.largest = plan.b.largest = 127;
    return plan;
  }

  const auto fits = [&] {
    const double term = plan.a.cost() * plan.b.cost();
    if (k * term <= result_room) return term <= accumulator_room;
    return 3 * term <= result_room && plan.a.paired_cost() * plan.b.paired_cost() <= accumulator_room &&
           plan.a.holds_partners() && plan.b.holds_partners();
  };
  while (!fits()) {
    std::array<int, 4> knobs{0, 1, 2, 3};
    random.shuffle(knobs);
    const auto turn = [&](int knob) {
      Side& side = knob < 2 ? plan.a : plan.b;
      return knob % 2 == 0 ? side.shrink_values() : side.shrink_scales();
    };
    if (std::ranges::none_of(knobs, turn)) break;
  }

  plan.unpaired = static_cast<int64_t>(std::min(k, std::max(1.0, result_room / (plan.a.cost() * plan.b.cost()))));
  if ((x.a.k - plan.unpaired) % 2 != 0) plan.unpaired += plan.unpaired > 1 ? -1 : 1;
  return plan;
}

// Pairs each k of the first half with a random one of the second. Adjacent pairs would hide a lost tile.
std::vector<int64_t> order_pairs_first(int64_t k, int64_t unpaired, Random& random) {
  std::vector<int64_t> all(k);
  std::iota(all.begin(), all.end(), 0);
  random.shuffle(all);
  const int64_t pairs = (k - unpaired) / 2;
  std::sort(all.begin(), all.begin() + 2 * pairs);
  std::sort(all.begin() + 2 * pairs, all.end());
  random.shuffle(std::span(all).subspan(pairs, pairs));

  std::vector<int64_t> order = all;
  for (int64_t i = 0; i < pairs; ++i) {
    order[2 * i] = all[i];
    order[2 * i + 1] = all[pairs + i];
  }
  return order;
}

// The stream is passed by value, so that the loop can be vectorised.
[[gnu::always_inline]] inline Random draw_values(std::span<float> values, const Side& side, bool is_negative,
                                                 bool varies_sign, Random random) {
  const auto count = static_cast<uint32_t>(side.largest - side.smallest + 1);
  const auto smallest = static_cast<int32_t>(side.smallest);
  const uint32_t sign_bit = varies_sign ? 1 : 0;
  for (float& value : values) {
    const uint64_t bits = random.next();
    const int32_t size = smallest + static_cast<int32_t>((bits >> 32) * count >> 32);
    value = static_cast<float>((static_cast<uint32_t>(bits) & sign_bit) != 0 || is_negative ? -size : size);
  }
  return random;
}

// Each pair's second value is its first times pair_signs[pair], and made up for any difference in their scales.
void fill(Factor& factor, const Side& side, std::span<const int64_t> order, std::span<const double> pair_signs,
          bool one_sign, Random& random) {
  std::vector<int32_t> block(factor.scale_k > 1 ? order.size() : 0);
  for (size_t i = 0; i < block.size(); ++i) block[i] = static_cast<int32_t>(order[i] / factor.block_k);

  std::vector<float> drawn(order.size() - pair_signs.size());
  for (int64_t index = 0; index < factor.all_lines(); ++index) {
    const std::span<float> line = factor.line(index);
    const std::span<const double> scales = factor.scales_of(index);
    const bool is_negative = random.sign() < 0 && one_sign;
    // With no pairs, the order is that of k.
    random = vectorised(
        [&] { return draw_values(pair_signs.empty() ? line : drawn, side, is_negative, !one_sign, random); });
    if (pair_signs.empty()) continue;
    for (size_t pair = 0; pair < pair_signs.size(); ++pair) {
      double first = drawn[pair];
      double second = first * pair_signs[pair];
      if (!block.empty()) {
        const double first_scale = scales[block[2 * pair]];
        const double second_scale = scales[block[2 * pair + 1]];
        // Within an alphabet, unequal odd parts share no factor.
        const double common = std::min(lowest_bit(first_scale), lowest_bit(second_scale));
        first *= first_scale == second_scale ? 1 : second_scale / common;
        second *= first_scale == second_scale ? 1 : first_scale / common;
      }
      line[order[2 * pair]] = static_cast<float>(first);
      line[order[2 * pair + 1]] = static_cast<float>(second);
    }
    for (size_t i = 2 * pair_signs.size(); i < order.size(); ++i) line[order[i]] = drawn[i - pair_signs.size()];
  }
}

}  // namespace

void encode_cancelling(Operands& x, const Problem& problem, const Inputs& inputs) {
  Random random(inputs.seed, 1);
  const double result = inputs.sizing.room_in(problem.d.type);
  const EpilogueCost epilogue =
      draw_epilogue(x, problem, std::min(result, power_of_two(inputs.sizing.accumulator_bits) - 1), random);
  const Plan plan = make_plan(x, inputs, result, epilogue, random);
  draw_scales(x, plan.a.alphabet, plan.b.alphabet, random);
  x.k_order = order_pairs_first(problem.k, plan.unpaired, random);

  // Under one sign, no run of lost terms cancels and no K block sums to zero.
  const bool one_sign = inputs.encoding == Encoding::exact_one_sign;
  std::vector<double> pair_signs((problem.k - plan.unpaired) / 2);
  for (double& sign : pair_signs) sign = one_sign ? 1 : random.sign();
  fill(x.a, plan.a, x.k_order, pair_signs, one_sign, random);
  for (double& sign : pair_signs) sign = -sign;
  fill(x.b, plan.b, x.k_order, pair_signs, one_sign, random);
}

}  // namespace tilefuzz::v1
