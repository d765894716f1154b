#include "reference/inputs/v1/encoders.h"

#include <numeric>

#include "reference/problem/epilogue.h"

namespace tilefuzz::v1 {
namespace {

// Of the values that differ from the most of `avoid`, which is in order of importance, a random one.
double draw_unlike(std::span<const double> alphabet, const std::array<double, 3>& avoid, Random& random) {
  const int64_t size = std::ssize(alphabet);
  for (auto last = avoid.end();; --last) {
    const auto allowed = [&](double value) { return std::find(avoid.begin(), last, value) == last; };
    if (std::ranges::none_of(alphabet, allowed)) continue;
    for (;;) {
      const double value = alphabet[random.below(size)];
      if (allowed(value)) return value;
    }
  }
}

void draw_factor_scales(Factor& factor, Alphabet alphabet, const Factor* other, Random& random) {
  if (!factor.scaled()) return;
  const auto other_at = [&](int64_t block) { return other->scales[block * factor.block_k / other->block_k]; };
  const bool mind_product = other != nullptr && other->scale_k > 1 && !other->scales.empty();
  for (int64_t i = 0; i < std::ssize(factor.scales); ++i) {
    const int64_t block = i % factor.scale_k;
    const double left = block > 0 ? factor.scales[i - 1] : 0;
    // The first scale avoids 1, so that a lone scale is never one that could be left out.
    const double above = i >= factor.scale_k ? factor.scales[i - factor.scale_k] : static_cast<double>(i == 0);
    const double same_product = mind_product && block > 0 ? left * other_at(block - 1) / other_at(block) : 0;
    factor.scales[i] = draw_unlike(values_of(alphabet), {left, above, same_product}, random);
  }
}

double draw_integers(std::vector<double>& values, Type type, double share, Random& random) {
  if (values.empty()) return 0;
  const auto largest = static_cast<int64_t>(std::clamp(share, 1.0, std::min(format_of(type).max_count(), 15.0)));
  for (double& value : values) {
    value = static_cast<double>(random.between(1, largest));
    value *= random.sign();
  }
  return static_cast<double>(largest);
}

// Returns the largest odd part that it drew.
double draw_factors(std::vector<double>& values, Type output, double room, Random& random) {
  double largest = 1;
  for (double& value : values) {
    const bool halves = !format_of(output).is_integer() && random.one_in(2);
    value = (room >= 255 && random.one_in(2) ? 3 : 2) * (halves ? 0.25 : 1);
    largest = std::max(largest, odd_part(value));
  }
  return largest;
}

}  // namespace

std::span<const double> values_of(Alphabet alphabet) {
  static constexpr std::array<double, 3> kPowers{1, 2, 4};
  static constexpr std::array<double, 5> kRich{1, 2, 3, 5, 7};
  if (alphabet == Alphabet::powers_of_two) return kPowers;
  return std::span(kRich).first(alphabet == Alphabet::small ? 3 : 5);
}

void draw_scales(Operands& x, Alphabet for_a, Alphabet for_b, Random& random) {
  draw_factor_scales(x.a, for_a, nullptr, random);
  draw_factor_scales(x.b, for_b, &x.a, random);
  if (!x.a.scaled() || !x.b.scaled()) return;
  // Opposite shifts bring fractions in at no cost to the result.
  const double shift = power_of_two(static_cast<int>(random.between(-2, 2)));
  for (double& scale : x.a.scales) scale *= shift;
  for (double& scale : x.b.scales) scale /= shift;
}

EpilogueCost draw_epilogue(Operands& x, const Problem& problem, double room, Random& random) {
  using enum Stage::Operation;
  const Epilogue epilogue = epilogue_of(problem);
  double gain = 1;     // Of the constant factors.
  double factors = 1;  // What the drawn ones cost.
  for (const Stage& stage : epilogue) {
    if (stage.operation != multiply) continue;
    gain *= stage.coefficient();
    if (stage.tensor) factors *= draw_factors(x[*stage.tensor], problem.d.type, room, random);
  }
  double step = gain == 0 ? 1 : lowest_bit(gain);
  for (const Stage& stage : epilogue) {
    if (stage.operation == add && stage.coefficient() != 0) step = std::min(step, lowest_bit(stage.coefficient()));
  }

  const double weight = factors / step;
  const double share = room / 8 / weight;
  double addends = 0;
  for (const Stage& stage : epilogue) {
    if (stage.operation != add) continue;
    const double size = std::abs(stage.coefficient());
    if (!stage.tensor) {
      addends += size;
      continue;
    }
    const Type type = layout_of(*stage.tensor, problem).type;
    addends += size * draw_integers(x[*stage.tensor], type, share / std::max(size, step), random);
  }
  return {.per_term = std::max(1.0, std::abs(gain) * weight), .addends = addends * weight};
}

namespace {

void encode_plain(Operands& x, const Problem& problem, const Inputs& inputs) {
  switch (inputs.encoding) {
    case Encoding::exact:
    case Encoding::exact_far_scales:
    case Encoding::exact_one_sign: encode_cancelling(x, problem, inputs); break;
    case Encoding::exact_wide_a:
    case Encoding::exact_wide_b: encode_wide(x, problem, inputs); break;
    case Encoding::identity_a:
    case Encoding::identity_b:
    case Encoding::identity_a_scale:
    case Encoding::identity_b_scale: encode_identity(x, problem, inputs); break;
    case Encoding::bounded_normal:
    case Encoding::bounded_extreme: encode_bounded(x, problem, inputs); break;
  }
}

}  // namespace

void encode(Operands& x, const Problem& problem, const Inputs& inputs) {
  if (!is_bounded(inputs.encoding)) {
    x.k_order.resize(problem.k);
    std::iota(x.k_order.begin(), x.k_order.end(), 0);
  }
  (problem.is_plain() ? encode_plain : encode_fused)(x, problem, inputs);
  if (inputs.encoding == Encoding::exact_far_scales) move_scales_far(x, problem, inputs);
}

}  // namespace tilefuzz::v1
