#include "reference/problem/decoder.h"

namespace tilefuzz {

Decoder::Decoder(const Problem& problem, const Operands& x, Role operand)
    : x_(x),
      factor_(x.factor(operand)),
      roles_(DecodingRoles::of(operand)),
      zero_(decoding_of(problem, operand).zero),
      super_grid_(decoding_of(problem, operand).super_scale.granularity, factor_.matrices, factor_.lines, factor_.k),
      blocks_(factor_.k) {
  const bool is_permuted = decoding_of(problem, operand).is_permuted;
  for (int64_t k = 0; k < factor_.k; ++k)
    blocks_[k] = {is_permuted ? static_cast<int64_t>(x[kGIdx][k]) : k / factor_.block_k, k / super_grid_.block_k};
}

BlockCode Decoder::at(int64_t line, int64_t k) const {
  const int64_t block = factor_.first_block(line) + blocks_[k].first;
  const int64_t super_block = super_grid_.first_block(line) + blocks_[k].second;
  BlockCode code{.scale = factor_.scales[block]};
  if (zero_ == Zero::integer) code.zero = x_[roles_.zero][block];
  if (zero_ == Zero::midpoint) code.zero = midpoint_of(format_of(factor_.type));
  if (zero_ == Zero::offset) code.offset = x_[roles_.zero][block];
  if (!x_[roles_.super_scale].empty()) code.super_scale = x_[roles_.super_scale][super_block];
  if (!x_[roles_.super_zero].empty()) code.super_zero = x_[roles_.super_zero][super_block];
  return code;
}

}  // namespace tilefuzz
