#include "reference/inputs/v1/fused/fused.h"

namespace tilefuzz::v1 {
namespace {

// Powers of two add no bits to what a kernel folds them into.
constexpr std::array<double, 2> kSuperScales{1, 2};
constexpr DecoderPlan kSuperPlan{.scales = kSuperScales};

void draw_multipliers(std::vector<double>& values, int64_t width, Type type, const DecoderPlan& plan, Random& random) {
  const Format& format = format_of(type);
  draw_unlike_neighbours(values, width, [&](int64_t) {
    if (plan.has_every_scale_code && format.is_integer()) {
      const double code =
          std::clamp(decode(format, static_cast<uint32_t>(random.next() >> (64 - format.bits))), -255.0, 255.0);
      return code == 0 ? 1 : code;
    }
    const double value = random.pick(plan.scales);
    if (is_exact_in(format, value)) return value;
    return is_exact_in(format, lowest_bit(value)) ? lowest_bit(value) : 1;
  });
}

class ZeroDrawer {
 public:
  ZeroDrawer(const Format& codes, const DecoderPlan& plan) {
    const auto margin = std::min(plan.margin, static_cast<int64_t>(codes.max - codes.lowest()) / 2);
    low_ = std::max(static_cast<int64_t>(codes.lowest()) + margin, -plan.largest_zero);
    high_ = std::min(static_cast<int64_t>(codes.max) - margin, std::max(low_ + 1, plan.largest_zero));
  }

  // Kernels go wrong at the ends, so those come often.
  double draw(Random& random) const {
    if (random.one_in(4)) return static_cast<double>(random.one_in(2) ? low_ : high_);
    return static_cast<double>(random.between(low_, high_));
  }

 private:
  int64_t low_;
  int64_t high_;
};

// An offset is near a whole number of scales, so that codes lie on both sides of zero. One that has no sign of its own
// takes it from its super-zero.
void draw_offsets(Operands& x, const Problem& problem, Role operand, const DecoderPlan& plan, Random& random) {
  const DecodingRoles roles = DecodingRoles::of(operand);
  const Factor& factor = x.factor(operand);
  const Format& format = format_of(factor.scale.type);
  const Decoder decoder(problem, x, operand);
  const bool cancels = operand == x.sliced;
  std::vector<double>& super_zeros = x[roles.super_zero];
  draw_multipliers(super_zeros, decoder.super_grid().scale_k, decoding_of(problem, operand).super_scale.type,
                   kSuperPlan, random);
  if (cancels) super_zeros = x[roles.super_scale];
  for (double& super_zero : super_zeros) super_zero *= format.is_unsigned() ? -1 : 1;

  const ZeroDrawer zeros(format_of(factor.type), plan);
  draw_unlike_neighbours(x[roles.zero], factor.scale_k, [&](int64_t block) {
    const int64_t lines = block / factor.scale_k;
    const int64_t line = lines / factor.scale_lines * factor.lines + lines % factor.scale_lines * factor.block_lines;
    const BlockCode code =
        factor.values.empty() ? BlockCode{} : decoder.at(line, block % factor.scale_k * factor.block_k);
    const double gain = factor.scales[block] * code.super_scale;
    double offset = std::rint(-zeros.draw(random) * gain / code.super_zero);
    if (!cancels && std::abs(gain / code.super_zero) > 1 && std::abs(offset) < 128)
      offset += static_cast<double>(random.below(2));
    if (plan.has_every_scale_code && format.is_integer()) offset = static_cast<double>(random.between(-63, 63));
    return std::clamp(round_to(format, format.is_unsigned() ? std::abs(offset) : offset), format.lowest(), format.max) +
           0.0;
  });
}

}  // namespace

void draw_decoder(Operands& x, const Problem& problem, Role operand, const DecoderPlan& plan, Random& random) {
  const DecodingRoles roles = DecodingRoles::of(operand);
  const Decoding& decoding = decoding_of(problem, operand);
  Factor& factor = x.factor(operand);
  if (decoding.is_permuted) random.shuffle(x[kGIdx]);
  if (factor.scaled()) draw_multipliers(factor.scales, factor.scale_k, factor.scale.type, plan, random);
  const int64_t super_width = Decoder(problem, x, operand).super_grid().scale_k;
  draw_multipliers(x[roles.super_scale], super_width, decoding.super_scale.type, kSuperPlan, random);
  if (decoding.zero == Zero::offset) draw_offsets(x, problem, operand, plan, random);
  if (decoding.zero != Zero::integer) return;
  const ZeroDrawer zeros(format_of(factor.type), plan);
  draw_unlike_neighbours(x[roles.zero], factor.scale_k, [&](int64_t) { return zeros.draw(random); });
}

}  // namespace tilefuzz::v1
