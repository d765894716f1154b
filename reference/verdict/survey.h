// What the proof needs to know of an operand, line by line. Internal to reference/.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "reference/problem/numerics.h"
#include "reference/problem/operands.h"

namespace tilefuzz {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A scale folded into its operand may land in bf16's precision or in f16's range.
inline constexpr const Format& kFoldPrecision = format_of(Type::bf16);
inline constexpr const Format& kFoldRange = format_of(Type::f16);

// The narrowest formats have too few codes to give up their subnormals; no hardware flushes them.
inline bool may_flush(const Format& format, const Numerics& numerics) {
  return numerics.flushes_subnormals && format.bits > 6;
}

// Below this, a value of the type may be taken as zero.
inline double flush_limit(Type type, const Numerics& numerics) {
  const Format& format = format_of(type);
  return !format.is_integer() && may_flush(format, numerics) ? format.min_normal() : 0;
}

// Of the sizes of some values. Zeros count for nothing.
struct Block {
  int64_t terms;
  double step, smallest, largest;
  int value_bits, scaled_bits;  // Significant ones, in the value that has most.
};
Block survey_block(std::span<const double> values);

// One row of A, or one column of B.
struct Line {
  int64_t terms = 0;        // Values that are not zero.
  int64_t parts = 1;        // That a kernel may sum apart, of each: a code and its zero point are two.
  double step = kInfinity;  // Divides every value, before its scale.
  double scale_step = kInfinity;
  double smallest_scale = kInfinity;
  double largest_scale = 0;
  double largest_size = 0;  // These two bound what `scaled_sizes` gives, and its sum.
  double total_size = 0;
  bool has_subnormals = false;
  bool is_kept_exactly = true;  // No value can be cut short or flushed on its way to the multiplier.
  bool may_overflow = false;    // A value can become infinite as it is rounded, or multiplied by its scale or alpha.
};
Line worst_of(std::span<const Line> lines);

struct Survey {
  std::vector<Line> lines;
  std::vector<double> flushable;  // The scaled size of each value that may be flushed to zero. Empty where none may.
  double rounding = 0;            // The relative error that an operand may carry into the multiplier.
  int scalings = 0;               // How many scales a sum is multiplied by.
};
// A survey for the worst line is good for `worst_of` and `rounding` alone.
enum class Detail : uint8_t { each_line, worst_line };
// Alpha, like a scale, may be multiplied into either operand first.
Survey survey(const Factor& factor, const Numerics& numerics, double alpha, Detail detail);

// With subnormals raised to the smallest normal, where hardware aligns them.
std::vector<double> scaled_sizes(const Factor& factor);

}  // namespace tilefuzz
