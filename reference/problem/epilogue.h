// The linear stages of the epilogue, as a list. The reference, the proof, the encodings and diagnosis all follow it,
// and name no stage. Activations, routing weights and quantised outputs come after, in verdict/fused_stages.h.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "reference/problem/operands.h"

namespace tilefuzz {

// x * weight * element, or x + weight * element. An absent weight or tensor counts as 1.
struct Stage {
  enum class Operation : uint8_t { multiply, add };

  Operation operation;
  std::optional<double> weight;
  std::string_view weight_name;
  std::optional<Role> tensor;  // Broadcast over the output. The elements of one that multiplies are positive.

  [[nodiscard]] double coefficient() const { return weight.value_or(1); }
  // How often a kernel may round in it.
  [[nodiscard]] int roundings() const;

  [[nodiscard]] double value(double x, double element) const {
    if (operation == Operation::add) return x + coefficient() * element;
    return x * (coefficient() * element) + 0.0;  // Adding 0 takes the sign off a zero.
  }
};

using Epilogue = std::vector<Stage>;
// d_scale is among them unless a fused stage comes before it.
Epilogue epilogue_of(const Problem& problem);

// The element of a stage's tensor that each output takes. It is 0 where the stage's weight is, since a kernel need not
// read the tensor then.
class StageElements {
 public:
  StageElements(const Stage& stage, const Problem& problem, const Operands& x);

  // `row` counts through the batch.
  [[nodiscard]] const double* row(int64_t row) const {
    if (!matrix_of_row_.empty()) return values_.data() + matrix_of_row_[row] * matrix_stride_;
    return values_.data() + row / m_ * matrix_stride_ + row % m_ * row_stride_;
  }
  [[nodiscard]] bool varies_along_row() const { return varies_along_row_; }
  [[nodiscard]] double at(int64_t index, int64_t n) const { return row(index)[varies_along_row_ ? n : 0]; }
  [[nodiscard]] std::span<const double> all() const { return values_; }

 private:
  std::span<const double> values_;
  int64_t m_;
  int64_t matrix_stride_ = 0;
  int64_t row_stride_ = 0;
  bool varies_along_row_ = false;
  std::vector<int64_t> matrix_of_row_;  // Of a tensor that follows B's matrices.
};

// Takes `sums` ([row][n]) through every stage, in double.
std::vector<double> apply_epilogue(const Epilogue& epilogue, const Problem& problem, const Operands& x,
                                   std::vector<double> sums);

}  // namespace tilefuzz
