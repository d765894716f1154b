// What a kernel may do to its numbers and still be right. The defaults are safe for any kernel;
// each declaration turns something that would go unchecked into a finding.
#pragma once

#include <string>
#include <vector>

#include "reference/problem/problem.h"

namespace tilefuzz {

enum class Overflow : uint8_t { any, saturate, infinity };

// By scales that are given, or that the kernel makes.
bool has_scaled_operand(const Problem& problem);

struct Numerics {
  int accumulator_bits = 8;        // Bits in the narrowest partial sum.
  Type range = Type::f16;          // Partial sums stay within this type's range.
  int operand_bits = 11;           // Significant bits kept of each operand: f32 may be taken as tf32.
  int epilogue_bits = 8;           // Bits kept of a finished sum, in an activation and in what follows it.
  bool folds_scales = true;        // A scale may be multiplied into its operand in 16 bits.
  bool rounds_to_nearest = false;  // Else the output may be either neighbour.
  Overflow overflow = Overflow::any;
  bool exact_sums = true;  // Sums that fit the accumulator are exact. On gfx11 they are not, once a term is negative.
  // A sum may be divided by a scale or by alpha, which is not exact: to rescale it between blocks, or to start it at C.
  bool divides = true;
  bool flushes_subnormals = true;
  bool reads_unused_c = true;  // C may be read when beta is 0. If not, it is filled with NaN.
  bool needs_zeroed_output = false;
  bool needs_zeroed_workspace = false;
  bool reuses_workspace = false;  // It is zeroed once, and each call must leave it fit for the next.
  int64_t padding_rows = 0;       // After the last of D, that the kernel may write.

  // Integer operands summed into i32, with no scale, are exact. Anything else may pass through bf16 and f16.
  static Numerics defaults(const Problem& problem, std::string_view arch = {});

  // How often a kernel may round a sum by dividing it, and multiplying it again, on its way to one output.
  [[nodiscard]] int64_t divisions(const Problem& problem) const;

  // Each thing that these numerics allow a kernel, and that is therefore not checked.
  [[nodiscard]] std::vector<std::string> left_unchecked(const Problem& problem) const;

  bool operator==(const Numerics&) const = default;
};

}  // namespace tilefuzz
