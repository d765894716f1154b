// The layouts that several libraries share: ggml's blocks, AWQ's and GPTQ's words, and scales in tiles of 128 x 4. A
// target asks for one as a tensor, such as "b:q4_K". docs/operations.md lists them.
#pragma once

#include <string_view>

#include "reference/problem/packing.h"

namespace tilefuzz {

// Each input as pack_inputs gives it.
using HeldBytes = ByRole<std::span<const std::byte>>;

inline bool is_repacked_name(std::string_view name) { return name.find(':') != std::string_view::npos; }

// Throws BadInput, where there is no such layout or the problem does not fit it.
PackedTensor repack(std::string_view name, const Problem& problem, const HeldBytes& held);

// The codes of one tensor, by lines along K: A's rows, B's columns, and the rows of scales and zeros.
class Codes {
 public:
  Codes(Role role, const Problem& problem, const HeldBytes& held);

  Shape shape;
  int bits;

  [[nodiscard]] int64_t all_lines() const { return shape.matrices * shape.rows; }
  // `line` counts through the matrices.
  [[nodiscard]] uint32_t at(int64_t line, int64_t along) const {
    return load_code(
        bytes_.data(),
        line / shape.rows * shape.matrix_stride + line % shape.rows * shape.row_stride + along * shape.col_stride,
        bits);
  }

 private:
  std::span<const std::byte> bytes_;
};

// A dense, row-major tensor of zeros.
PackedTensor blank_tensor(Type type, int64_t matrices, int64_t rows, int64_t cols);

}  // namespace tilefuzz
