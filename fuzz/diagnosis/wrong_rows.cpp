#include "fuzz/diagnosis/wrong_rows.h"

#include <fmt/format.h>

#include "harness/model/size_limits.h"
#include "harness/run/probes.h"

namespace tilefuzz {
namespace {

std::string describe_span(const char* noun, const WrongRows::Span& span) {
  if (span.count == 1) return fmt::format("only {} {}", noun, span.first);
  if (span.count == span.last - span.first + 1) return fmt::format("all of {}s {} to {}", noun, span.first, span.last);
  return fmt::format("{} of {}s {} to {}", span.count, noun, span.first, span.last);
}

// Where an operand's line, which counts through its matrices, is the first that a narrow offset does not wholly reach.
std::optional<std::string> find_crossing(const Problem& p, Role operand, int64_t line) {
  const TensorLayout layout = layout_of(operand, p);
  const Shape shape = operand == kB ? layout.on_device().transposed() : layout.on_device();
  if (line == 0 || shape.cols == 0 || line >= shape.matrices * shape.rows) return std::nullopt;
  const int64_t bits = format_of(layout.type).bits;
  for (const auto& [unit, unit_bits] : {std::pair{"elements", bits}, {"bytes", 8}}) {
    for (const int power : {31, 32}) {
      const int64_t limit = (unit_bits << power) / bits;
      if (shape.offset_of((line - 1) * shape.cols) >= limit || shape.offset_of((line + 1) * shape.cols - 1) < limit ||
          shape.col_stride != 1)
        continue;
      return fmt::format("{} {} is where offsets into {} reach 2^{} {}.", operand == kB ? "Column" : "Row", line,
                         info_of(operand).symbol, power, unit);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> describe_wrong_rows(Runner& runner, const Case& c) {
  const Problem& p = c.problem;
  const std::optional<WrongRows> wrong = find_wrong_rows(runner, c);
  if (!wrong) return {};
  const auto [rows, cols] = *wrong;
  const int64_t all_rows = p.outputs() / p.d_cols();
  std::vector<std::string> sentences{
      rows.count == all_rows ? "Each row of D differs from the exact result."
                             : fmt::format("Of D's rows 0 to {}, {} {} from the exact result.", all_rows - 1,
                                           describe_span("row", rows), rows.count == 1 ? "differs" : "differ"),
      fmt::format("In row {}, that is {}.", rows.first, describe_span("column", cols))};

  const bool has_row_for_row = p.a_rows() == p.d_rows() && p.a_matrices() == p.d_matrices();
  for (const auto& crossing : {find_crossing(p, kD, rows.first), find_crossing(p, kA, has_row_for_row ? rows.first : 0),
                               find_crossing(p, kB, p.b_matrices() == 1 && p.n == p.d_cols() ? cols.first : 0)}) {
    if (crossing) sentences.push_back(*crossing);
  }
  const Space& space = runner.space();
  if (space.has_name("tile_m") && space.has_name("tile_n") && p.b_matrices() == 1 && p.d_matrices() == 1 &&
      p.n == p.d_cols() && p.m == p.d_rows()) {
    const Geometry g = space.geometry_at(space.point_of(c));
    sentences.push_back(fmt::format("D[{}][{}] is in tile {} of {}, counting from 0 and along the rows.", rows.first,
                                    cols.first, rows.first / g.tile_m * ceil_div(p.n, g.tile_n) + cols.first / g.tile_n,
                                    count_tiles(p, g.tile_m, g.tile_n)));
  }
  return sentences;
}

}  // namespace tilefuzz
