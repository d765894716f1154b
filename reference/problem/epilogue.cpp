#include "reference/problem/epilogue.h"

namespace tilefuzz {

using enum Stage::Operation;

Epilogue epilogue_of(const Problem& p) {
  Epilogue stages{{.operation = multiply, .weight = p.alpha, .weight_name = "alpha"}};
  if (p.c_mode != CMode::none || p.beta != 0)
    stages.push_back({.operation = add, .weight = p.beta, .weight_name = "beta", .tensor = kC});
  if (p.bias_size() > 0) stages.push_back({.operation = add, .tensor = kBias});
  if (p.d_scale && !p.has_fused_stages()) stages.push_back({.operation = multiply, .tensor = kDScale});
  return stages;
}

int Stage::roundings() const {
  if (operation == add) return weight ? 2 * static_cast<int>(*weight != 0) : 1;
  return static_cast<int>(coefficient() != 1) + static_cast<int>(tensor.has_value());
}

StageElements::StageElements(const Stage& stage, const Problem& problem, const Operands& x) : m_(problem.m) {
  static constexpr std::array<double, 1> kZero{0};
  static constexpr std::array<double, 1> kOne{1};
  if (!stage.tensor) {
    values_ = kOne;
    return;
  }
  if (stage.weight == 0 || x[*stage.tensor].empty()) {
    values_ = kZero;
    return;
  }
  values_ = x[*stage.tensor];
  const Shape shape = layout_of(*stage.tensor, problem).shape;
  matrix_stride_ = shape.matrices > 1 ? shape.rows * shape.cols : 0;
  row_stride_ = shape.rows > 1 ? shape.cols : 0;
  varies_along_row_ = shape.cols > 1;
  if (stage.tensor != kBias || problem.bias != Bias::expert) return;
  matrix_of_row_.resize(problem.sum_rows());
  for (const Segment& segment : x.segments)
    std::fill_n(matrix_of_row_.begin() + segment.first_row, segment.rows, segment.b_matrix);
}

std::vector<double> apply_epilogue(const Epilogue& epilogue, const Problem& problem, const Operands& x,
                                   std::vector<double> sums) {
  // A copy of the stage, which no store can change, lets the loops be vectorised.
  for (const Stage stage : epilogue) {
    if (stage.roundings() == 0) continue;
    const StageElements elements(stage, problem, x);
    for (int64_t row = 0; row < problem.sum_rows(); ++row) {
      const std::span<double> line = std::span(sums).subspan(row * problem.n, problem.n);
      const double* along = elements.row(row);
      if (elements.varies_along_row()) {
        for (size_t n = 0; n < line.size(); ++n) line[n] = stage.value(line[n], along[n]);
      } else {
        const double element = *along;
        for (double& sum : line) sum = stage.value(sum, element);
      }
    }
  }
  return sums;
}

}  // namespace tilefuzz
