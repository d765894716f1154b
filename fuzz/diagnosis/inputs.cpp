#include "fuzz/diagnosis/inputs.h"

#include <fmt/format.h>

namespace tilefuzz {

InputTables::InputTables(const Problem& problem) : problem(problem), blank(problem), epilogue(epilogue_of(problem)) {
  for (const Role role : kAllRoles) layouts_[role] = layout_of(role, problem);
  b_matrix_of_row_.resize(problem.sum_rows());
  for (const Segment& segment : blank.segments) {
    std::fill_n(b_matrix_of_row_.begin() + segment.first_row, segment.rows, segment.b_matrix);
    for (int64_t row = 0; row < segment.rows; ++row) row_in_group_.push_back(row);
  }
}

Region::Place InputTables::place_in(Region::Frame frame, const Coordinates& at) const {
  if (frame == Region::Frame::problem) return {.at = at, .extents = extents()};
  const int64_t group = b_matrix_of(at[kMIndex]);
  return {.at = {group, row_in_group_[at[kMIndex]], at[kNIndex], at[kKIndex]},
          .extents = {problem.b_matrices(), problem.groups[group], problem.n, problem.k}};
}

void InputTables::fill(Operands& x, Role input, const std::function<double(int64_t)>& value) {
  Operands::with_values(x, input, [&]<class Real>(std::vector<Real>& values) {
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = static_cast<Real>(value(i));
  });
}

int64_t InputTables::width(Role input) const {
  if (info_of(input).use == Use::operand) return std::max<int64_t>(problem.k, 1);
  if (info_of(input).use == Use::addend && !is_matrix(input)) return 1;
  return std::max<int64_t>(layouts_[input].shape.cols, 1);
}

double InputTables::at(const Operands& x, Role input, Entry entry) const {
  if (!has(input, entry)) return 0;
  return Operands::with_values(
      x, input, [&](const auto& values) -> double { return values[entry.line * width(input) + entry.along]; });
}

Entry InputTables::right_entry(Role input, const Coordinates& at) const {
  const int64_t row = at[kBatchIndex] * problem.m + at[kMIndex];
  if (info_of(input).use == Use::addend) {
    const int64_t own_row = layouts_[input].broadcast.matrices ? at[kMIndex] : row;
    if (is_matrix(input)) return {.line = own_row, .along = at[kNIndex]};
    return {.line = has_rows(input) ? own_row : at[kNIndex]};
  }
  const bool is_a = input == kA || input == kAScale;
  const int64_t line = is_a ? row : b_matrix_of_row_[row] * problem.n + at[kNIndex];
  if (!is_scale(input)) return {.line = line, .along = at[kKIndex]};
  const Factor& factor = is_a ? blank.a : blank.b;
  return {.line = (factor.scales_of(line).data() - factor.scales.data()) / factor.scale_k,
          .along = factor.scale_k > 1 ? at[kKIndex] / factor.block_k : 0};
}

std::array<Formula, 2> InputTables::right_formulas(Role input) const {
  const bool is_addend = info_of(input).use == Use::addend;
  const bool by_rows = input == kA || input == kAScale || (is_addend && has_rows(input));
  const Factor& factor = by_rows ? blank.a : blank.b;
  const Granularity& blocks = factor.scale.granularity;
  std::array<Formula, 2> formulas;
  if (!is_scale(input) || has_rows(input))
    formulas[0].weights[by_rows ? kMIndex : kNIndex][is_scale(input) ? std::max<int64_t>(blocks.lines, 1) : 1] = 1;
  if (!is_scale(input) || blocks.k > 0)
    formulas[1].weights[is_addend ? kNIndex : kKIndex][is_scale(input) ? blocks.k : 1] = 1;
  return formulas;
}

std::string InputTables::name(Role input, const std::string& line, const std::string& along) const {
  const std::string_view table = info_of(input).symbol;
  if (input == kB) return fmt::format("B[{}][{}]", along, line);
  const bool is_flat = is_scale(input) ? !has_columns(input) : !is_matrix(input);
  return is_flat ? fmt::format("{}[{}]", table, line) : fmt::format("{}[{}][{}]", table, line, along);
}

}  // namespace tilefuzz
