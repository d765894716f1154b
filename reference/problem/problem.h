// The problem: D = d_scale * (alpha * (A . a_scale)(B . b_scale) + beta * C + bias). A is M x K and B is K x N.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/problem/format.h"

namespace tilefuzz {

constexpr int64_t ceil_div(int64_t x, int64_t y) { return (x + y - 1) / y; }
constexpr int64_t round_up(int64_t x, int64_t y) { return ceil_div(x, y) * y; }

enum class Layout : uint8_t { row, col };
enum class CMode : uint8_t { none, separate, in_place };
enum class Bias : uint8_t { none, row, col };  // One value for each row of D, or for each column.

struct Storage {
  Type type = Type::f32;
  Layout layout = Layout::row;
  int64_t pad = 0;     // Elements added to the leading dimension.
  int64_t offset = 0;  // Elements between an aligned address and the base pointer.

  // Of a huge pad, the host holds only what lies next to the line. What it leaves out is a whole number of bytes.
  [[nodiscard]] int64_t held_pad() const { return pad > 1 << 16 ? 256 + pad % 8 : pad; }
  bool operator==(const Storage&) const = default;
};

// How many elements share a scale. A line is a row of A or a column of B.
struct Granularity {
  enum class Kind : uint8_t { none, tensor, row, block };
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

  int64_t block_lines;
  int64_t block_k;
  int64_t scale_matrices;
  int64_t scale_lines;
  int64_t scale_k;
};

struct Problem {
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  int64_t batch = 1;
  // The rows of each group, which sum to m. Each group has a B of its own. Excludes a batch.
  std::vector<int64_t> groups;

  Storage a;
  Storage b;
  Storage c;
  Storage d;
  Scale a_scale;
  Scale b_scale;
  bool d_scale = false;  // One f32 for the whole of D.
  CMode c_mode = CMode::none;
  Bias bias = Bias::none;  // Shared by the whole batch.
  Type bias_type = Type::f32;
  double alpha = 1;
  double beta = 0;

  [[nodiscard]] int64_t b_matrices() const { return groups.empty() ? batch : std::ssize(groups); }
  // The elements of D.
  [[nodiscard]] int64_t outputs() const { return batch * m * n; }
  [[nodiscard]] int64_t bias_size() const;
  bool operator==(const Problem&) const = default;
};

// An operand in memory: its rows if it is row-major, and else its columns, through all of its matrices.
struct Footprint {
  const Storage* storage;
  int64_t lines;
  int64_t length;

  [[nodiscard]] double span_bytes() const;
};
// Of A, B, C and D. A C that is absent, or is D, has no lines.
std::array<Footprint, 4> footprints_of(const Problem& problem);

// A run of D's rows that one B serves: a member of the batch, or a group.
struct Segment {
  int64_t first_row;  // Counted through the whole batch.
  int64_t rows;
  int64_t b_matrix;
};
std::vector<Segment> segments_of(const Problem& problem);

}  // namespace tilefuzz
