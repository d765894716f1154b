// What an operand's codes stand for.
#pragma once

#include "reference/problem/operands.h"

namespace tilefuzz {

// The tensors that decode one operand.
struct DecodingRoles {
  Role scale, zero, super_scale, super_zero;

  static DecodingRoles of(Role operand) {
    if (operand == kA)
      return {.scale = kAScale, .zero = kAZero, .super_scale = kASuperScale, .super_zero = kASuperZero};
    return {.scale = kBScale, .zero = kBZero, .super_scale = kBSuperScale, .super_zero = kBSuperZero};
  }
};

inline const Decoding& decoding_of(const Problem& p, Role operand) {
  return operand == kA ? p.a_decoding : p.b_decoding;
}

// What the elements of one block share.
struct BlockCode {
  double scale = 1;
  double super_scale = 1;
  double zero = 0;
  double offset = 0;
  double super_zero = 1;

  [[nodiscard]] double gain() const { return scale * super_scale; }
  [[nodiscard]] double shift() const { return offset * super_zero - zero * gain(); }
  [[nodiscard]] double value(double code) const { return code * gain() + shift(); }
  bool operator==(const BlockCode&) const = default;
};

// It refers to the operands, and follows later changes to their scales and zeros.
class Decoder {
 public:
  Decoder(const Problem& problem, const Operands& x, Role operand);

  // Calls body(k, its BlockCode, whether that may differ from the last one's) for each k of a line.
  template <class Body>
  void for_each_k(int64_t line, const Body& body) const {
    BlockCode code;
    for (int64_t k = 0; k < factor_.k; ++k) {
      const bool is_new = k == 0 || !shares_block(k - 1, k);
      if (is_new) code = at(line, k);
      body(k, code, is_new);
    }
  }
  [[nodiscard]] BlockCode at(int64_t line, int64_t k) const;

  // The place along K of a k's scale, and of its super-scale.
  [[nodiscard]] std::pair<int64_t, int64_t> blocks_of(int64_t k) const { return blocks_[k]; }
  [[nodiscard]] const ScaleGrid& super_grid() const { return super_grid_; }

 private:
  [[nodiscard]] bool shares_block(int64_t k, int64_t other) const { return blocks_[k] == blocks_[other]; }

  const Operands& x_;
  const Factor& factor_;
  DecodingRoles roles_;
  Zero zero_;
  ScaleGrid super_grid_;
  std::vector<std::pair<int64_t, int64_t>> blocks_;
};

// The zero of Zero::midpoint.
inline double midpoint_of(const Format& format) { return power_of_two(format.bits - 1); }

}  // namespace tilefuzz
