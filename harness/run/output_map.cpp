#include "harness/run/output_map.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/executor/trace.h"
#include "harness/run/probes.h"

namespace tilefuzz {
namespace {

bool is_wrong(const Expected& e, double seen) {
  return !e.admits(seen) || (e.aims_exact && std::abs(seen - e.value) > e.slack);
}

// A digit for each block of outputs: 0 where none is wrong, and else 1 to 9 by their share.
Json overview(const std::vector<bool>& wrong, int64_t rows, int64_t cols) {
  constexpr int64_t kMostCells = 128;
  const int64_t row_step = ceil_div(rows, kMostCells);
  const int64_t col_step = ceil_div(cols, kMostCells);
  std::vector<std::string> lines;
  for (int64_t row = 0; row < rows; row += row_step) {
    std::string& line = lines.emplace_back();
    for (int64_t col = 0; col < cols; col += col_step) {
      const int64_t height = std::min(row_step, rows - row);
      const int64_t width = std::min(col_step, cols - col);
      int64_t count = 0;
      for (int64_t i = 0; i < height * width; ++i) count += wrong[(row + i / width) * cols + col + i % width] ? 1 : 0;
      line += static_cast<char>('0' + ceil_div(9 * count, height * width));
    }
  }
  return {{"step", {row_step, col_step}}, {"lines", lines}};
}

// For each element of D's buffer, the place in `rows` of the last store to it.
std::vector<int64_t> last_stores(const std::vector<int64_t>& rows, const PackedTensor& d) {
  const int64_t size = std::max(format_of(d.layout.type).bits / 8, 1);
  std::vector<int64_t> last(d.bytes.size() / size + 1, -1);
  for (int64_t at = 0; at < std::ssize(rows); at += 6) {
    const std::optional<uint64_t> held = d.layout.spread.to_host(rows[at]);
    if (!held) continue;
    const auto first = static_cast<int64_t>(*held);
    std::fill(last.begin() + first / size,
              last.begin() + std::min(ceil_div(first + rows[at + 1], size), std::ssize(last)), at);
  }
  return last;
}

}  // namespace

Json map_outputs(Runner& runner, const Case& c, OutputDetail detail) {
  const TemporaryFolder folder;
  const fs::path trace = runner.emulates_gpu() ? folder.path() / "trace" : "";
  const Examination run = examine(runner, c, trace, true);
  if (run.result.status != Status::passed) throw CaseEnded(run.result);
  const Problem& p = c.problem;
  const int64_t rows = p.d_matrices() * p.d_rows();
  const int64_t cols = p.d_cols();
  std::vector<bool> wrong(run.seen.size());
  for (size_t i = 0; i < wrong.size(); ++i) wrong[i] = is_wrong(run.expected[i], run.seen[i]);

  const Point point = runner.space().point_of(c);
  const Geometry g = runner.space().geometry_at(point);
  const auto waves = [&](const char* name) {
    return std::max<int64_t>(as_integer(runner.space().lookup(name, point).value_or(int64_t{1})), 1);
  };
  const int64_t first = (std::ranges::find(wrong, true) - wrong.begin()) % std::ssize(wrong);
  const bool is_whole = detail == OutputDetail::whole;
  const int64_t top = is_whole ? 0 : first / cols / 32 * 32;
  const int64_t left = is_whole ? 0 : first % cols / 32 * 32;
  const int64_t height = is_whole ? rows : std::min<int64_t>(32, rows - top);
  const int64_t width = is_whole ? cols : std::min<int64_t>(32, cols - left);

  const Json stores = trace.empty() ? Json::array() : Trace::read(trace)["stores"];
  const auto log = stores.empty() ? std::vector<int64_t>{} : stores[0]["rows"].get<std::vector<int64_t>>();
  const std::vector<int64_t> last = last_stores(log, run.tensors[kD]);
  Json cells = Json::array();
  for (int64_t i = 0; i < height * width; ++i) {
    const int64_t output = (top + i / width) * cols + left + i % width;
    Json cell{wrong[output] ? 1 : 0, fmt::format("{:.9g}", run.seen[output]),
              fmt::format("{:.9g}", run.expected[output].value)};
    const int64_t at = last[run.tensors[kD].layout.shape.offset_of(output)];
    for (int64_t field = 2; at >= 0 && field < 6; ++field) cell.push_back(log[at + field]);
    cells.push_back(std::move(cell));
  }
  return {{"shape", {rows, cols, p.k}},
          {"wrong", std::ranges::count(wrong, true)},
          {"tile", {g.tile_m, g.tile_n}},
          {"wave", {g.tile_m / waves("waves_m"), g.tile_n / waves("waves_n")}},
          {"overview", overview(wrong, rows, cols)},
          {"window", {top, left, height, width}},
          {"sites", stores.empty() ? Json::array() : stores[0]["sites"]},
          {"cells", cells}};
}

}  // namespace tilefuzz
