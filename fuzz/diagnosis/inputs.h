// A problem's inputs as tables, and which entry of each a term of the product should use.
#pragma once

#include <functional>

#include "fuzz/diagnosis/region.h"
#include "reference/problem/operands.h"

namespace tilefuzz {

// `output` stands for what D holds whatever the inputs are.
enum class Input : uint8_t { a, b, a_scale, b_scale, c, bias, output };

constexpr bool is_scale(Input input) { return input == Input::a_scale || input == Input::b_scale; }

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

  [[nodiscard]] Coordinates extents() const { return {problem.batch, problem.m, problem.n, problem.k}; }
  [[nodiscard]] Coordinates place_of(int64_t output, int64_t k) const {
    return {output / (problem.m * problem.n), output / problem.n % problem.m, output % problem.n, k};
  }

  // Gives body(the input's values), which are floats or doubles.
  template <class AnyOperands, class Body>
  static auto with_values(AnyOperands& x, Input input, const Body& body) {
    if (input <= Input::b) return body(input == Input::a ? x.a.values : x.b.values);
    return body(*std::array{&x.a.scales, &x.b.scales, &x.c, &x.bias}.at(static_cast<size_t>(input) - 2));
  }
  // Sets element i to value(i).
  static void fill(Operands& x, Input input, const std::function<double(int64_t)>& value);
  [[nodiscard]] int64_t size(Input input) const {
    return with_values(blank, input, [](const auto& values) { return std::ssize(values); });
  }
  [[nodiscard]] int64_t width(Input input) const;
  [[nodiscard]] int64_t lines(Input input) const { return size(input) / width(input); }
  // Zero outside the table.
  [[nodiscard]] double at(const Operands& x, Input input, Entry entry) const;

  [[nodiscard]] Entry right_entry(Input input, const Coordinates& at) const;
  // The same within one matrix, as formulas.
  [[nodiscard]] std::array<Formula, 2> right_formulas(Input input) const;
  // Such as "B[along][line]".
  [[nodiscard]] std::string name(Input input, const std::string& line, const std::string& along) const;

 private:
  std::vector<int64_t> b_matrix_of_row_;
};

}  // namespace tilefuzz
