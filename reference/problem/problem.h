// The problem: D = quantise(d_scale * activate(alpha * decode(A) decode(B) + beta * C + bias)), with rows routed to
// experts. A is M x K and B is K x N.
#pragma once

#include <vector>

#include "reference/problem/operations.h"

namespace tilefuzz {

enum class Layout : uint8_t { row, col };
enum class CMode : uint8_t { none, separate, in_place };
// One value for each row of D, for each column, or for each column of each B.
enum class Bias : uint8_t { none, row, col, expert };

struct Storage {
  Type type = Type::f32;
  Layout layout = Layout::row;
  int64_t pad = 0;     // Elements added to the leading dimension.
  int64_t offset = 0;  // Elements between an aligned address and the base pointer.

  // Of a huge pad, the host holds only what lies next to the line. What it leaves out is a whole number of bytes.
  [[nodiscard]] int64_t held_pad() const { return pad > 1 << 16 ? 256 + pad % 8 : pad; }
  bool operator==(const Storage&) const = default;
};

struct Problem {
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  int64_t batch = 1;
  // The extent of each group, as `grouping` has it. Excludes a batch.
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

  Decoding a_decoding;
  Decoding b_decoding;
  Quantisation a_quantised;
  Experts experts;
  Grouping grouping = Grouping::along_m;
  int64_t group_unit = 1;  // Divides each group's extent.
  Activation activation;
  Scale out_scale;  // D is then codes, and these are a second output.
  ScaleRule out_scale_rule = ScaleRule::max;
  double out_max = 0;  // The largest of those codes. Zero stands for their type's.
  SpecialValues special_values = SpecialValues::none;

  [[nodiscard]] int64_t a_matrices() const { return grouping == Grouping::masked ? std::ssize(groups) : batch; }
  [[nodiscard]] int64_t b_matrices() const;
  [[nodiscard]] int64_t d_matrices() const { return grouping == Grouping::along_m ? batch : std::ssize(groups); }
  [[nodiscard]] int64_t a_rows() const { return experts.has_a_for_each_slot ? m * experts.top_k : m; }
  [[nodiscard]] int64_t d_rows() const { return experts.is_summed ? m : m * experts.top_k; }
  [[nodiscard]] int64_t d_cols() const { return activation.gate == Gate::none ? n : n / 2; }
  // The elements of D.
  [[nodiscard]] int64_t outputs() const { return d_matrices() * d_rows() * d_cols(); }
  // The rows of the product, through all its matrices. Each has n sums.
  [[nodiscard]] int64_t sum_rows() const { return d_matrices() * m * experts.top_k; }
  [[nodiscard]] int64_t bias_size() const;

  // Whether anything but d_scale comes after the bias.
  [[nodiscard]] bool has_fused_stages() const;
  // Whether it has none of operations.h. Such a problem has encodings of its own, and a quicker proof.
  [[nodiscard]] bool is_plain() const;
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

}  // namespace tilefuzz
