#include "reference/problem/numerics.h"

#include <fmt/format.h>

#include "base/gpus.h"

namespace tilefuzz {

bool has_scaled_operand(const Problem& p) {
  return p.a_scale.granularity.present() || p.b_scale.granularity.present() || p.a_quantised.type.has_value();
}

Numerics Numerics::defaults(const Problem& problem, std::string_view arch) {
  Numerics numerics;
  const bool scaled = has_scaled_operand(problem) || problem.d_scale;
  if (format_of(problem.a.type).is_integer() && format_of(problem.b.type).is_integer() && problem.d.type == Type::i32 &&
      !scaled) {
    numerics.accumulator_bits = 31;
    numerics.range = Type::i32;
    numerics.divides = false;
  } else if (gpu_of(arch).has(Feature::inexact_sums)) {
    numerics.exact_sums = false;
  }
  return numerics;
}

int64_t Numerics::divisions(const Problem& problem) const {
  if (!divides) return 0;
  int64_t boundaries = 0;
  bool has_odd_factor = problem.alpha != 0 && lowest_bit(problem.alpha) != std::abs(problem.alpha);
  for (const Scale& scale :
       {problem.a_scale, problem.b_scale, problem.a_decoding.super_scale, problem.b_decoding.super_scale}) {
    // A power of two divides exactly.
    if (!scale.granularity.present() || format_of(scale.type).mantissa_bits == 0) continue;
    has_odd_factor = true;
    if (scale.granularity.k > 0) boundaries += std::max<int64_t>(ceil_div(problem.k, scale.granularity.k) - 1, 0);
  }
  // The kernel divides to find a scale for A, and may do so to make an offset a zero point.
  boundaries += problem.a_quantised.type ? 1 : 0;
  for (const Decoding& decoding : {problem.a_decoding, problem.b_decoding})
    boundaries += decoding.zero == Zero::offset ? 1 : 0;
  const bool has_addend = problem.beta != 0 || problem.bias != Bias::none;
  return 2 * (boundaries + (has_addend && has_odd_factor ? 1 : 0));
}

std::vector<std::string> Numerics::left_unchecked(const Problem& problem) const {
  std::vector<std::string> list;
  const auto add = [&](bool applies, std::string text) {
    if (applies) list.push_back(std::move(text));
  };
  const bool float_output = !format_of(problem.d.type).is_integer();
  const bool scaled = has_scaled_operand(problem);
  add(accumulator_bits < 24,
      fmt::format("window = {0}: precision lost beyond {0} bits of a partial sum", accumulator_bits));
  add(format_of(range).max < 0x1p30, fmt::format("range = {}: overflow of a partial sum", format_of(range).name));
  add(operand_bits < std::max(format_of(problem.a.type).precision(), format_of(problem.b.type).precision()),
      fmt::format("operand_bits = {}: operands cut to {} bits", operand_bits, operand_bits));
  add(epilogue_bits < 20 && problem.has_fused_stages(),
      fmt::format("epilogue_bits = {0}: precision lost beyond {0} bits in an activation, or after it", epilogue_bits));
  add(!exact_sums, "exact_sums = 0: errors of less than half a term");
  add(exact_sums && divisions(problem) > 0,
      "divides = 1: errors of less than half a term, where a sum could be divided");
  add(folds_scales && scaled, "folds_scales = 1: scales rounded into 16-bit operands");
  add(!rounds_to_nearest && float_output, "rounds_to_nearest = 0: which way the output is rounded");
  add(overflow == Overflow::any && float_output, "overflow = any: what an output beyond its type's range becomes");
  add(flushes_subnormals && float_output, "flushes_subnormals = 1: subnormals taken as zero");
  add(reads_unused_c && problem.c_mode != CMode::none, "reads_unused_c = 1: whether C is read when beta is 0");
  add(needs_zeroed_output, "needs_zeroed_output = 1: outputs that are never written, where they should be 0");
  add(padding_rows > 0, "padding_rows: what is written to the rows after D");
  add(needs_zeroed_workspace, "needs_zeroed_workspace = 1: reads of workspace that was never written");
  return list;
}

}  // namespace tilefuzz
