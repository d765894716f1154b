// What real models add to a plain GEMM. docs/operations.md defines each part.
#pragma once

#include <optional>

#include "reference/problem/granularity.h"

namespace tilefuzz {

// A code stands for (code - zero) * scale, or for code * scale + offset. `midpoint` is a zero of half the codes' range.
enum class Zero : uint8_t { none, integer, offset, midpoint };

struct Decoding {
  Zero zero = Zero::none;
  Scale super_scale;         // Of the scales. Offsets then have one of their own.
  bool is_permuted = false;  // Each k names its block of scales, as with GPTQ's g_idx.

  bool operator==(const Decoding&) const = default;
};

// The kernel quantises A itself, with a scale of max|A| / `max` for each block.
struct Quantisation {
  std::optional<Type> type;
  Granularity block{.kind = Granularity::Kind::row};
  double max = 0;  // Zero stands for the type's largest.

  [[nodiscard]] const Format& format() const { return format_of(type.value_or(Type::f32)); }
  [[nodiscard]] double largest_code() const { return max > 0 ? max : format().max; }
  bool operator==(const Quantisation&) const = default;
};

enum class Routing : uint8_t { even, skewed, same };
// Whether some of a token's experts are -1, and what their rows of D then hold.
enum class Absent : uint8_t { none, zeros, untouched };

// Each of the m tokens has `top_k` slots, and each slot an expert: a matrix of B.
struct Experts {
  int64_t count = 0;
  int64_t top_k = 1;
  Routing routing = Routing::even;
  uint64_t seed = 0;  // Of the routing.
  Absent absent = Absent::none;
  bool has_a_for_each_slot = false;
  bool is_weighted = false;
  bool is_summed = false;

  bool operator==(const Experts&) const = default;
};

// Groups share out M, or K. A masked group has a room of m rows, and uses the first of them.
enum class Grouping : uint8_t { along_m, along_k, masked };

enum class Function : uint8_t { none, relu, relu2, gelu, gelu_tanh, gelu_quick, silu };
// Which of the n sums are gates: the first half, or the even ones.
enum class Gate : uint8_t { none, halves, interleaved };

// f(x), or f(gate) * (up + up_shift).
struct Activation {
  Function function = Function::none;
  Gate gate = Gate::none;
  double clamp = 0;  // Unless it is zero, x and up are first held within +-clamp, and a gate below it.
  double up_shift = 0;

  bool operator==(const Activation&) const = default;
};

// How the scale of a quantised output follows from its block's max|x| and the largest code: their quotient, the power
// of two at or above that, or the power of two of OCP's microscaling specification, section 6.3.
enum class ScaleRule : uint8_t { max, power_up, ocp };

// Among the operands' values.
enum class SpecialValues : uint8_t { none, nan, infinity, negative_zero };

}  // namespace tilefuzz
