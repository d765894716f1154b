// The one table of a problem's tensors. Packing, jobs, Python targets, diagnosis and reproducers all read it.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "reference/problem/problem.h"
#include "reference/problem/spread.h"

namespace tilefuzz {

// One for each row of the table, in its order, which is also the order of the buffers on a device.
// clang-format off
enum Role : uint8_t {
  kA, kB, kC, kD, kAScale, kBScale, kDScale, kBias, kGroups,
  kAZero, kBZero, kASuperScale, kBSuperScale, kASuperZero, kBSuperZero, kGIdx, kTopkIds, kTopkWeights, kOutScale,
  kRoles
};
// clang-format on

template <class T>
using ByRole = std::array<T, kRoles>;

// Strides count elements.
struct Shape {
  int64_t matrices = 0;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t matrix_stride = 0;
  int64_t row_stride = 0;
  int64_t col_stride = 0;

  [[nodiscard]] int64_t size() const { return matrices * rows * cols; }
  [[nodiscard]] Shape transposed() const { return {matrices, cols, rows, matrix_stride, col_stride, row_stride}; }
  // Of element `index` of [matrix][row][col].
  [[nodiscard]] int64_t offset_of(int64_t index) const {
    return index / (rows * cols) * matrix_stride + index / cols % rows * row_stride + index % cols * col_stride;
  }
};

struct TensorLayout {
  // The axes along which one element serves all. A target is given a stride of 0 for them.
  struct Broadcast {
    bool matrices = false;
    bool rows = false;
    bool cols = false;
  };

  bool present = false;  // Whether it has a buffer of its own.
  Type type = Type::f32;
  uint64_t offset_bytes = 0;
  Shape shape;  // Of the bytes that the host holds. Empty where the problem has no such tensor.
  Spread spread;
  Broadcast broadcast;
  int64_t block_rows = 0;  // Of scales: how many lines and how many k share one. 0 stands for all of them.
  int64_t block_k = 0;
  std::optional<Role> stored_in;  // The output whose buffer starts with its values.

  // The last line keeps its padding, as BLAS has it: a kernel that reads that far is not wrong.
  [[nodiscard]] uint64_t held_bytes() const {
    return ceil_div(shape.matrices * shape.matrix_stride * format_of(type).bits, 8);
  }
  [[nodiscard]] Shape on_device() const;
};

// What the kernel does with a tensor. It writes the outputs, and only reads the others.
enum class Use : uint8_t { operand, scale, addend, factor, zero, multiplier, index, output };

struct TensorInfo {
  std::string_view name;    // As a target asks for it.
  std::string_view symbol;  // In a formula.
  std::string_view title;   // In a sentence.
  Use use;
  TensorLayout (*layout)(const Problem&);
  // The key that a target declares to have it. Empty where every target has the tensor.
  std::string_view key;
  // Its values before any encoding, where they are not all 0 or all 1.
  std::vector<double> (*given)(const Problem&) = nullptr;

  [[nodiscard]] bool is_written() const { return use == Use::output; }
};

const TensorInfo& info_of(Role role);
inline TensorLayout layout_of(Role role, const Problem& problem) { return info_of(role).layout(problem); }

inline constexpr ByRole<Role> kAllRoles = [] {
  ByRole<Role> roles{};
  for (size_t i = 0; i < roles.size(); ++i) roles[i] = static_cast<Role>(i);
  return roles;
}();

// The tensors that a kernel writes for this problem, D first. A flat list of outputs, such as an
// expectation, holds one after the other, each as [matrix][row][col].
std::vector<Role> outputs_of(const Problem& problem);

// Such as "D[1][2]", for an index into a flat list of outputs.
std::string name_output(const Problem& problem, int64_t index);

}  // namespace tilefuzz
