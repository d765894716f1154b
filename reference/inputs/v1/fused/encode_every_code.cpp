// One operand takes every code, zero point and integer scale that its types have. The other is +-1 at a few k, and
// under an identity encoding at one.
#include "reference/inputs/v1/fused/fused.h"

namespace tilefuzz::v1 {
namespace {

// Returns the largest value that it wrote.
double fill_dense(OperandWriter& writer, double room, Random& random) {
  std::vector<double> codes = codes_of(writer.format);
  const double most = writer.quantised         ? writer.quantised->largest_code
                      : writer.format.bits > 8 ? std::max(room, 3.0)
                                               : 448;
  std::erase_if(codes, [&](double code) {
    const bool may_flush = writer.format.bits > 6 && code != 0 && std::abs(code) < writer.format.min_normal();
    return may_flush || std::abs(code) > most;
  });
  double largest = 0;
  for (int64_t line = 0; line < writer.factor.all_lines(); ++line) {
    const std::span<const BlockCode> blocks = writer.blocks_of(line);
    for (int64_t k = 0; k < writer.factor.k; ++k) {
      const double code = random.pick(codes);
      writer.write(line, k, blocks[k], code);
      largest = std::max(largest, std::abs(blocks[k].value(code)));
    }
  }
  writer.for_each_quantised_block(random, [&](int64_t line, int64_t begin, int64_t end, double anchor) {
    const int64_t k = random.between(begin, end - 1);
    writer.factor.line(line)[k] = static_cast<float>(random.sign() * anchor);
  });
  return largest;
}

// Where the kernel quantises it, each value is its block's largest.
double fill_sparse(OperandWriter& writer, int64_t terms, Random& random) {
  const KSelector ks(writer.factor.k, terms, random);
  const double size = writer.quantised ? writer.quantised->largest_code : 1;
  double largest = 0;
  for (int64_t line = 0; line < writer.factor.all_lines(); ++line) {
    const std::span<const BlockCode> blocks = writer.blocks_of(line);
    for (int64_t k = 0; k < writer.factor.k; ++k) writer.write(line, k, blocks[k], writer.code_nearest(blocks[k], 0));
    for (int64_t term = 0; term < terms; ++term) {
      const int64_t k = ks.k_of(line, term);
      const double value = size * blocks[k].gain();
      const double sign = writer.holds(blocks[k], -value) ? random.sign() : 1;
      writer.write(line, k, blocks[k], writer.code_nearest(blocks[k], sign * value));
      largest = std::max(largest, value);
    }
  }
  return largest;
}

}  // namespace

void encode_every_code(Operands& x, const Problem& problem, const Inputs& inputs) {
  static constexpr std::array<double, 3> kScales{1, 2, 4};
  Random random(inputs.seed, 9);
  const Encoding encoding = inputs.encoding;
  const bool is_wide = encoding == Encoding::exact_wide_a || encoding == Encoding::exact_wide_b;
  const bool names_scale = encoding == Encoding::identity_a_scale || encoding == Encoding::identity_b_scale;
  const bool names_a =
      encoding == Encoding::exact_wide_a || encoding == Encoding::identity_a || encoding == Encoding::identity_a_scale;
  const Role dense = names_a ? kA : kB;
  const double room = std::min(room_of(problem, inputs.sizing), power_of_two(inputs.sizing.accumulator_bits) - 1);
  const EpilogueCost epilogue = draw_epilogue(x, problem, room, random);
  draw_decoder(x, problem, dense,
               {.scales = kScales, .largest_zero = 255, .margin = 0, .has_every_scale_code = names_scale}, random);
  draw_decoder(x, problem, other_operand(dense), {.scales = kScales, .largest_zero = 2, .margin = 1}, random);

  OperandWriter dense_writer(x, problem, dense, kScales, random);
  OperandWriter sparse_writer(x, problem, other_operand(dense), kScales, random);
  const double largest = std::max(fill_dense(dense_writer, room / epilogue.per_term, random), 1.0);
  const auto most_terms = static_cast<int64_t>(std::clamp(room / epilogue.per_term / largest / 4, 1.0, 0x1p24));
  const int64_t terms = std::min(problem.k, is_wide ? random.between(1, most_terms) : 1);
  const double peak = largest * fill_sparse(sparse_writer, terms, random);
  aim_at_activation(x, problem, peak * std::abs(problem.alpha) / 2, true);
}

}  // namespace tilefuzz::v1
