// How many elements share a scale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "reference/problem/format.h"

namespace tilefuzz {

constexpr int64_t ceil_div(int64_t x, int64_t y) { return (x + y - 1) / y; }
constexpr int64_t round_up(int64_t x, int64_t y) { return ceil_div(x, y) * y; }

// A line is a row of A or a column of B.
struct Granularity {
  enum class Kind : uint8_t { none, tensor, matrix, row, block };
  Kind kind = Kind::none;
  int64_t lines = 0;  // A block's size; zero for the other kinds.
  int64_t k = 0;

  [[nodiscard]] bool present() const { return kind != Kind::none; }
  [[nodiscard]] std::string name() const;
  static std::optional<Granularity> parse(std::string_view name);
  bool operator==(const Granularity&) const = default;
};

struct Scale {
  Granularity granularity;
  Type type = Type::f32;

  bool operator==(const Scale&) const = default;
};

// The lines and k of an operand that share a scale, and the scales' own extent. A tensor scale serves every matrix.
struct ScaleGrid {
  ScaleGrid(const Granularity& granularity, int64_t matrices, int64_t lines, int64_t k);

  int64_t lines;  // In each matrix of the operand.
  int64_t block_lines;
  int64_t block_k;
  int64_t scale_matrices;
  int64_t scale_lines;
  int64_t scale_k;

  [[nodiscard]] int64_t blocks() const { return scale_matrices * scale_lines * scale_k; }
  // Of a line that is counted through all the matrices. Blocks are numbered as [matrix][line block][k block].
  [[nodiscard]] int64_t first_block(int64_t line) const {
    if (scale_matrices * scale_lines <= 1) return 0;
    return (line / lines * scale_lines + line % lines / block_lines) * scale_k;
  }
  [[nodiscard]] int64_t block_of(int64_t line, int64_t k) const { return first_block(line) + k / block_k; }
};

}  // namespace tilefuzz
