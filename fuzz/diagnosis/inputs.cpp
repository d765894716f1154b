#include "fuzz/diagnosis/inputs.h"

#include <fmt/format.h>

namespace tilefuzz {

InputTables::InputTables(const Problem& problem) : problem(problem), blank(problem) {
  for (const Segment& segment : segments_of(problem))
    b_matrix_of_row_.insert(b_matrix_of_row_.end(), segment.rows, segment.b_matrix);
}

void InputTables::fill(Operands& x, Input input, const std::function<double(int64_t)>& value) {
  with_values(x, input, [&]<class Real>(std::vector<Real>& values) {
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = static_cast<Real>(value(i));
  });
}

int64_t InputTables::width(Input input) const {
  return std::max<int64_t>(
      std::array<int64_t, 6>{problem.k, problem.k, blank.a.scale_k, blank.b.scale_k, problem.n, 1}.at(
          static_cast<size_t>(input)),
      1);
}

double InputTables::at(const Operands& x, Input input, Entry entry) const {
  const bool is_inside = entry.line >= 0 && entry.line < lines(input) && entry.along >= 0 && entry.along < width(input);
  if (!is_inside) return 0;
  return with_values(x, input,
                     [&](const auto& values) -> double { return values[entry.line * width(input) + entry.along]; });
}

Entry InputTables::right_entry(Input input, const Coordinates& at) const {
  const int64_t row = at[kBatch] * problem.m + at[kM];
  if (input == Input::c) return {.line = row, .along = at[kN]};
  if (input == Input::bias) return {.line = at[problem.bias == Bias::row ? kM : kN]};
  const bool is_a = input == Input::a || input == Input::a_scale;
  const int64_t line = is_a ? row : b_matrix_of_row_[row] * problem.n + at[kN];
  if (!is_scale(input)) return {.line = line, .along = at[kK]};
  const Factor& factor = is_a ? blank.a : blank.b;
  return {.line = (factor.scales_of(line).data() - factor.scales.data()) / factor.scale_k,
          .along = factor.scale_k > 1 ? at[kK] / factor.block_k : 0};
}

std::array<Formula, 2> InputTables::right_formulas(Input input) const {
  const bool by_rows = input == Input::a || input == Input::a_scale || input == Input::c ||
                       (input == Input::bias && problem.bias == Bias::row);
  const Factor& factor = by_rows ? blank.a : blank.b;
  const Granularity& blocks = factor.scale.granularity;
  std::array<Formula, 2> formulas;
  if (!is_scale(input) || blocks.kind != Granularity::Kind::tensor)
    formulas[0].weights[by_rows ? kM : kN][is_scale(input) ? std::max<int64_t>(blocks.lines, 1) : 1] = 1;
  if (!is_scale(input) || blocks.k > 0)
    formulas[1].weights[input == Input::c ? kN : kK][is_scale(input) ? blocks.k : 1] = 1;
  return formulas;
}

std::string InputTables::name(Input input, const std::string& line, const std::string& along) const {
  const char* table = std::array{"A", "B", "a_scale", "b_scale", "C", "bias"}.at(static_cast<size_t>(input));
  if (input == Input::b) return fmt::format("B[{}][{}]", along, line);
  const bool is_flat = input == Input::bias ||
                       (is_scale(input) && (input == Input::a_scale ? blank.a : blank.b).scale.granularity.k == 0);
  return is_flat ? fmt::format("{}[{}]", table, line) : fmt::format("{}[{}][{}]", table, line, along);
}

}  // namespace tilefuzz
