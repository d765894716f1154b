#include "reference/verdict/fused_stages.h"

namespace tilefuzz {
namespace {

// Each stage is written once, over intervals. The reference is what it gives in an arithmetic that never errs.
class Stages {
 public:
  Stages(const Problem& problem, const Operands& x, const Numerics& numerics)
      : p_(problem), x_(x), numerics_(numerics), kernel_(arithmetic_of(problem, numerics)) {}

  [[nodiscard]] std::vector<Bounds> activate(std::vector<Bounds> sums) const {
    const Activation& activation = p_.activation;
    if (activation == Activation{}) return sums;
    const double most = activation.clamp > 0 ? activation.clamp : kInfinity;
    const double least = activation.gate == Gate::none ? -most : -kInfinity;
    const auto function = [&](const Arithmetic& a, Interval x) {
      return a.apply(activation.function, clamped(a, x, least, most));
    };
    if (activation.gate == Gate::none) {
      for (Bounds& sum : sums) sum = each(function, sum);
      return sums;
    }
    const auto gated = [&](const Arithmetic& a, Interval gate, Interval up) {
      const std::array terms{clamped(a, up, -most, most), a.rounded(Interval::point(activation.up_shift))};
      return a.product(function(a, gate), activation.up_shift == 0 ? terms[0] : a.sum(terms));
    };
    const int64_t cols = p_.d_cols();
    std::vector<Bounds> outputs(sums.size() / 2);
    for (int64_t i = 0; i < std::ssize(outputs); ++i) {
      const bool in_halves = activation.gate == Gate::halves;
      const int64_t gate = in_halves ? i / cols * p_.n + i % cols : 2 * i;
      outputs[i] = each(gated, sums[gate], sums[gate + (in_halves ? cols : 1)]);
    }
    return outputs;
  }

  void weigh(std::vector<Bounds>& slots) const {
    if (!p_.experts.is_weighted) return;
    for (int64_t i = 0; i < std::ssize(slots); ++i) slots[i] = times(slots[i], x_[kTopkWeights][i / p_.d_cols()]);
  }

  [[nodiscard]] std::vector<Bounds> sum_slots(std::vector<Bounds> slots) const {
    if (!p_.experts.is_summed) return slots;
    const int64_t cols = p_.d_cols();
    const int64_t top_k = p_.experts.top_k;
    std::vector<Bounds> tokens(p_.m * cols);
    std::vector<Interval> proofs(top_k);
    std::vector<Interval> aims(top_k);
    for (int64_t i = 0; i < std::ssize(tokens); ++i) {
      Bounds& total = tokens[i];
      for (int64_t slot = 0; slot < top_k; ++slot) {
        const Bounds& part = slots[(i / cols * top_k + slot) * cols + i % cols];
        total.value += part.value;
        total.size += part.size;
        total.step = std::min(total.step, part.step);
        proofs[slot] = kernel_.rounded(part.proof);
        aims[slot] = kernel_.rounded(part.aim);
      }
      total.proof = kernel_.sum(proofs);
      total.aim = kernel_.sum(aims);
      allow_for_partial_sums(total, top_k);
    }
    return tokens;
  }

  void scale(std::vector<Bounds>& outputs) const {
    if (!p_.d_scale) return;
    for (Bounds& output : outputs) output = times(output, x_[kDScale].front());
  }

  // Turns the outputs into codes, and gives their scales.
  [[nodiscard]] std::vector<Bounds> quantise(std::vector<Bounds>& outputs) const {
    if (!p_.out_scale.granularity.present()) return {};
    const ScaleGrid grid(p_.out_scale.granularity, p_.d_matrices(), p_.d_rows(), p_.d_cols());
    const auto block_of = [&](int64_t i) { return grid.block_of(i / p_.d_cols(), i % p_.d_cols()); };
    const auto larger = [](const Arithmetic& a, Interval most, Interval x) {
      x = a.rounded(x);
      return Interval{.low = std::max(most.low, x.smallest_size()), .high = std::max(most.high, x.largest_size())};
    };
    std::vector<Bounds> scales(grid.blocks());
    for (int64_t i = 0; i < std::ssize(outputs); ++i)
      scales[block_of(i)] = each(larger, scales[block_of(i)], outputs[i]);
    for (Bounds& scale : scales)
      scale = each([this](const Arithmetic& a, Interval most) { return scale_for(a, most); }, scale);
    const auto divide = [this](const Arithmetic& a, Interval x, Interval scale) { return code_for(a, x, scale); };
    for (int64_t i = 0; i < std::ssize(outputs); ++i) outputs[i] = each(divide, outputs[i], scales[block_of(i)]);
    return scales;
  }

 private:
  // What lies between two stages may be stored as D is, where that is a float of 16 bits.
  static Arithmetic arithmetic_of(const Problem& p, const Numerics& numerics) {
    const Format& range = format_of(numerics.range);
    if (range.is_integer()) return {numerics.accumulator_bits, 0, range.max};
    const Format& output = format_of(p.d.type);
    if (output.bits != 16) return {numerics.epilogue_bits, range.min_normal(), range.max};
    return {std::min(numerics.epilogue_bits, output.precision()), std::max(range.min_normal(), output.min_normal()),
            std::min(range.max, output.max)};
  }

  template <class Stage, class... Arguments>
  [[nodiscard]] Bounds each(const Stage& stage, const Arguments&... arguments) const {
    const Interval value = stage(kReference, Interval::point(arguments.value)...);
    return {.value = value.is_bounded() ? (value.low + value.high) / 2 : 0,
            .proof = stage(kernel_, arguments.proof...),
            .aim = stage(kernel_, arguments.aim...)};
  }

  static Interval clamped(const Arithmetic& a, Interval x, double least, double most) {
    x = a.rounded(x);
    const Interval held = x.clamped(least, most);
    return held.low == x.low && held.high == x.high ? x : a.rounded(held);
  }

  [[nodiscard]] Bounds times(const Bounds& x, double factor) const {
    const auto multiply = [factor](const Arithmetic& a, Interval y) {
      return a.product(a.rounded(y), a.rounded(Interval::point(factor)));
    };
    Bounds product = each(multiply, x);
    if (factor == 0) return product;
    product.size = x.size * std::abs(factor);
    product.step = x.step * lowest_bit(factor);
    allow_for_partial_sums(product, 1);
    return product;
  }

  // A linear stage may be applied to partial sums, as under split-K, and those may then no longer fit the accumulator.
  void allow_for_partial_sums(Bounds& x, int64_t roundings) const {
    if (x.size > format_of(numerics_.range).max) x.proof = Interval::anything();
    if (x.size + std::abs(x.value) < 2 * power_of_two(numerics_.accumulator_bits) * x.step) return;
    x.proof =
        x.proof.widened(static_cast<double>(2 * roundings) * power_of_two(1 - numerics_.accumulator_bits) * x.size);
  }

  [[nodiscard]] double largest_code() const { return p_.out_max > 0 ? p_.out_max : format_of(p_.d.type).max; }

  // Kernels put a floor under a scale, each its own, so a tiny one may be anything.
  [[nodiscard]] Interval scale_for(const Arithmetic& a, Interval most) const {
    const Format& format = format_of(p_.out_scale.type);
    Interval scale = most * Interval::point(1 / largest_code());
    if (!scale.is_bounded() || scale.low < std::max(format.min_normal(), kFoldRange.min_normal()) ||
        2 * scale.high > format.max)
      return Interval::anything();
    if (p_.out_scale_rule == ScaleRule::ocp) {
      const auto floor = [&](double x) { return power_of_two(exponent_of(x) - exponent_of(largest_code())); };
      return {.low = floor(most.low), .high = floor(most.high)};
    }
    if (p_.out_scale_rule == ScaleRule::max) return scale * Interval::point(1).widened(2 * a.ulp());
    scale = scale * Interval::point(1).widened(a.ulp() / 2);  // A reciprocal and a product, each to nearest.
    const auto ceiling = [](double x) { return round_to(format_of(Type::e8m0), x, Rounding::up); };
    return {.low = ceiling(scale.low), .high = ceiling(scale.high)};
  }

  // The divisor may be the scale as it is stored, or as it was before.
  [[nodiscard]] Interval code_for(const Arithmetic& a, Interval x, Interval scale) const {
    if (x.is_bounded() && x.largest_size() == 0) return x;
    if (!scale.is_bounded()) return Interval::anything();
    const Format& format = format_of(p_.out_scale.type);
    const Interval inverse{.low = 1 / round_to(format, scale.high, Rounding::up),
                           .high = 1 / round_to(format, scale.low, Rounding::down)};
    const Interval code = a.product(a.rounded(x), inverse);
    // Some kernels saturate at the largest code, and others at the type's own ends.
    const Interval narrow = code.clamped(-largest_code(), largest_code());
    const Interval wide = code.clamped(format_of(p_.d.type).lowest(), format_of(p_.d.type).max);
    return {.low = std::min(narrow.low, wide.low), .high = std::max(narrow.high, wide.high)};
  }

  static constexpr Arithmetic kReference{200, 0, kInfinity};

  const Problem& p_;
  const Operands& x_;
  const Numerics& numerics_;
  Arithmetic kernel_;
};

}  // namespace

FusedOutputs apply_fused_stages(const Problem& problem, const Operands& x, const Numerics& numerics,
                                std::vector<Bounds> sums) {
  if (!problem.has_fused_stages()) return {.d = std::move(sums)};
  const Stages stages(problem, x, numerics);
  std::vector<Bounds> slots = stages.activate(std::move(sums));
  stages.weigh(slots);
  std::vector<Bounds> outputs = stages.sum_slots(std::move(slots));
  stages.scale(outputs);
  std::vector<Bounds> scales = stages.quantise(outputs);
  return {.d = std::move(outputs), .out_scale = std::move(scales)};
}

}  // namespace tilefuzz
