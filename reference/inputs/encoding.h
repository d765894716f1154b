// Input encodings: the ways in which a seed becomes a problem's inputs. docs/verdict.md says what each is for.
#pragma once

#include <array>
#include <string_view>

#include "reference/problem/numerics.h"
#include "reference/problem/operands.h"

namespace tilefuzz {

enum class Encoding : uint8_t {
  exact,
  exact_one_sign,
  exact_wide_a,
  exact_wide_b,
  identity_a,
  identity_b,
  identity_a_scale,
  identity_b_scale,
  bounded_normal,
  bounded_extreme,
  exact_far_scales,
};

inline constexpr std::array<std::string_view, 11> kEncodingNames{
    "exact",          "exact-one-sign",  "exact-wide-a",     "exact-wide-b",
    "identity-a",     "identity-b",      "identity-a-scale", "identity-b-scale",
    "bounded-normal", "bounded-extreme", "exact-far-scales"};

constexpr bool is_bounded(Encoding e) { return e == Encoding::bounded_normal || e == Encoding::bounded_extreme; }

// The latest. A change to what any seed gives is a new version, in a folder of its own. Version 1 has the richer
// inputs, and small cases get it. Version 2 is for those that a GPU makes.
constexpr int kEncodingVersion = 2;

// What inputs are sized for. A saved case records it, and so keeps its inputs when its target's numerics change.
struct Sizing {
  int accumulator_bits = 8;
  Type range = Type::f16;
  int operand_bits = 11;
  // Of d_type, left unused. An output that is truncated after an inexact sum is then off by under half a term.
  int spare_bits = 0;

  static Sizing of(const Numerics& numerics) {
    return {numerics.accumulator_bits, numerics.range, numerics.operand_bits, numerics.exact_sums ? 0 : 2};
  }
  // How many steps a result may have.
  [[nodiscard]] double room_in(Type output) const { return format_of(output).max_count() * power_of_two(-spare_bits); }
  bool operator==(const Sizing&) const = default;
};

struct Inputs {
  Encoding encoding = Encoding::exact;
  uint64_t seed = 1;
  int64_t digit = 0;  // Identity encodings: which digit of the index this run holds. It wraps after the check digit.
  Sizing sizing;
  int version = 1;

  bool operator==(const Inputs&) const = default;
};

Operands make_operands(const Problem& problem, const Inputs& inputs);

}  // namespace tilefuzz
