// A problem's inputs as tables, and which entry of each a term of the product should use.
#pragma once

#include <functional>

#include "fuzz/diagnosis/region.h"
#include "reference/problem/epilogue.h"

namespace tilefuzz {

inline bool is_scale(Role input) { return info_of(input).use == Use::scale; }

// The operands, their scales, and the addends; and last D, which stands for what it holds whatever the inputs are.
struct ByUse {
  bool operator()(Role x, Role y) const { return std::pair(info_of(x).use, x) < std::pair(info_of(y).use, y); }
};

// A line is a row of A or C, a column of B, or a block of those. Lines count on through the batch.
struct Entry {
  int64_t line = 0;
  int64_t along = 0;

  bool operator==(const Entry&) const = default;
};

class InputTables {
 public:
  explicit InputTables(const Problem& problem);

  const Problem problem;
  const Operands blank;
  const Epilogue epilogue;

  [[nodiscard]] Coordinates extents() const { return {problem.batch, problem.m, problem.n, problem.k}; }
  [[nodiscard]] Coordinates place_of(int64_t output, int64_t k) const {
    return {output / (problem.m * problem.n), output / problem.n % problem.m, output % problem.n, k};
  }

  // `row` counts through the batch.
  [[nodiscard]] int64_t b_matrix_of(int64_t row) const { return b_matrix_of_row_[row]; }
  // A term among the problem's, or among those of its group, which then stands for the batch.
  [[nodiscard]] Region::Place place_in(Region::Frame frame, const Coordinates& at) const;

  // Sets element i to value(i).
  static void fill(Operands& x, Role input, const std::function<double(int64_t)>& value);
  [[nodiscard]] int64_t size(Role input) const {
    return Operands::with_values(blank, input, [](const auto& values) { return std::ssize(values); });
  }
  [[nodiscard]] int64_t width(Role input) const;
  [[nodiscard]] int64_t lines(Role input) const { return size(input) / width(input); }
  [[nodiscard]] bool has(Role input, Entry entry) const {
    return entry.line >= 0 && entry.line < lines(input) && entry.along >= 0 && entry.along < width(input);
  }
  // Zero outside the table.
  [[nodiscard]] double at(const Operands& x, Role input, Entry entry) const;

  [[nodiscard]] Entry right_entry(Role input, const Coordinates& at) const;
  // The same within one matrix, as formulas.
  [[nodiscard]] std::array<Formula, 2> right_formulas(Role input) const;
  // Such as "B[along][line]".
  [[nodiscard]] std::string name(Role input, const std::string& line, const std::string& along) const;

 private:
  // The axes along which an input has elements of its own.
  [[nodiscard]] bool has_rows(Role input) const { return !layouts_[input].broadcast.rows; }
  [[nodiscard]] bool has_columns(Role input) const { return !layouts_[input].broadcast.cols; }
  [[nodiscard]] bool is_matrix(Role input) const { return has_rows(input) && has_columns(input); }

  ByRole<TensorLayout> layouts_;
  std::vector<int64_t> b_matrix_of_row_;
  std::vector<int64_t> row_in_group_;
};

}  // namespace tilefuzz
