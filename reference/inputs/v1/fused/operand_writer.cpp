#include "reference/inputs/v1/fused/fused.h"

namespace tilefuzz::v1 {

OperandWriter::OperandWriter(Operands& x, const Problem& problem, Role operand, std::span<const double> scales,
                             Random& random)
    : factor(x.factor(operand)),
      format(operand == kA && problem.a_quantised.type ? problem.a_quantised.format() : format_of(factor.type)),
      decoder_(problem, x, operand),
      blocks_(factor.k) {
  if (operand != kA || !problem.a_quantised.type) return;
  const ScaleGrid grid(problem.a_quantised.block, factor.matrices, factor.lines, factor.k);
  std::vector<double> drawn(grid.blocks());
  draw_unlike_neighbours(drawn, grid.scale_k, [&](int64_t) { return lowest_bit(random.pick(scales)); });
  quantised = Quantised{.grid = grid, .scales = std::move(drawn), .largest_code = problem.a_quantised.largest_code()};
}

std::span<const BlockCode> OperandWriter::blocks_of(int64_t line) {
  if (quantised) {
    for (int64_t k = 0; k < factor.k; ++k) blocks_[k].scale = quantised->scales[quantised->grid.block_of(line, k)];
  } else {
    decoder_.for_each_k(line, [&](int64_t k, const BlockCode& code, bool) { blocks_[k] = code; });
  }
  return blocks_;
}

std::array<int64_t, 3> OperandWriter::class_of(int64_t k) const {
  const auto [block, super_block] = decoder_.blocks_of(k);
  return {block, super_block, quantised ? k / quantised->grid.block_k : 0};
}

bool OperandWriter::holds(const BlockCode& block, double value) const {
  return is_exact_in(format, (value - block.shift()) / block.gain());
}

double OperandWriter::code_nearest(const BlockCode& block, double value) const {
  const double code = std::clamp((value - block.shift()) / block.gain(), format.lowest(), format.max);
  return (format.is_table() ? decode(format, encode(format, code)) : round_to(format, code)) + 0.0;
}

std::vector<double> codes_of(const Format& format) {
  constexpr int kLargest = 255;
  std::vector<double> codes;
  if (format.bits > 8) {
    for (int code = -kLargest; code <= kLargest; ++code) codes.push_back(code);
    return codes;
  }
  for (uint32_t code = 0; code < 1U << format.bits; ++code) {
    if (std::isfinite(decode(format, code))) codes.push_back(decode(format, code) + 0.0);
  }
  return codes;
}

}  // namespace tilefuzz::v1
