// What is done to each sum of products on its way to an output: a list of stages. The reference, the proof, the
// encodings and diagnosis all follow the list, and name no stage.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <string_view>
#include "reference/problem/operands.h"

namespace tilefuzz {

struct Interval {
  double low;
  double high;
};

// x * weight * element, x + weight * element, or function(x). An absent weight or tensor counts as 1.
struct Stage {
  enum class Operation : uint8_t { multiply, add, apply };

  Operation operation;
  std::optional<double> weight;
  std::string_view weight_name;
  std::optional<Role> tensor;  // Broadcast over the output. The elements of one that multiplies are positive.
  double (*function)(double) = nullptr;
  // All that a correct kernel may make of the numbers in an interval, with the function's own error.
  Interval (*bounds)(Interval) = nullptr;

  // Only under linear stages do the slices of K add up to the whole.
  [[nodiscard]] bool is_linear() const { return operation != Operation::apply; }
  [[nodiscard]] double coefficient() const { return weight.value_or(1); }
  // How often a kernel may round in it.
  [[nodiscard]] int roundings() const;

  [[nodiscard]] double value(double x, double element) const {
    if (operation == Operation::apply) return function(x);
    if (operation == Operation::add) return x + coefficient() * element;
    return x * (coefficient() * element) + 0.0;  // Adding 0 takes the sign off a zero.
  }
  // `rounding` is the relative error of one operation.
  [[nodiscard]] Interval interval(Interval x, double element, double rounding) const;
};

using Epilogue = std::vector<Stage>;
Epilogue epilogue_of(const Problem& problem, Role output = kD);

// The element of a stage's tensor that each output takes. It is 0 where the stage's weight is, since a kernel need not
// read the tensor then.
class StageElements {
 public:
  StageElements(const Stage& stage, const Problem& problem, const Operands& x);

  // `row` counts through the batch.
  [[nodiscard]] const double* row(int64_t row) const {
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
};

// Takes `sums` ([batch][m][n]) through every stage, in double.
std::vector<double> apply_epilogue(const Epilogue& epilogue, const Problem& problem, const Operands& x,
                                   std::vector<double> sums);

}  // namespace tilefuzz
