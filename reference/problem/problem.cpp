#include "reference/problem/problem.h"

#include <charconv>

namespace tilefuzz {

std::string Granularity::name() const {
  switch (kind) {
    case Kind::none: return "none";
    case Kind::tensor: return "tensor";
    case Kind::row: return "row";
    case Kind::block: break;
  }
  return std::to_string(lines) + "x" + std::to_string(k);
}

std::optional<Granularity> Granularity::parse(std::string_view name) {
  if (name == "none") return Granularity{};
  if (name == "tensor") return Granularity{.kind = Kind::tensor};
  if (name == "row") return Granularity{.kind = Kind::row};

  Granularity block{.kind = Kind::block};
  const char* end = name.data() + name.size();
  const char* cross = std::from_chars(name.data(), end, block.lines).ptr;
  if (cross == end || *cross != 'x' || std::from_chars(cross + 1, end, block.k).ptr != end) return std::nullopt;
  constexpr int64_t kLargest = int64_t{1} << 30;
  if (block.lines < 1 || block.k < 1 || block.lines > kLargest || block.k > kLargest) return std::nullopt;
  return block;
}

ScaleGrid::ScaleGrid(const Granularity& granularity, int64_t matrices, int64_t lines, int64_t k) {
  using enum Granularity::Kind;
  const bool single = granularity.kind == none || granularity.kind == tensor;
  block_lines = std::max<int64_t>(single ? lines : granularity.lines, 1);
  block_k = granularity.kind == block ? granularity.k : std::max<int64_t>(k, 1);
  scale_matrices = single ? 1 : matrices;
  scale_lines = single ? 1 : ceil_div(lines, block_lines);
  scale_k = granularity.kind == block ? ceil_div(k, block_k) : 1;
}

int64_t Problem::bias_size() const {
  if (bias == Bias::none) return 0;
  return bias == Bias::row ? m : n;
}

double Footprint::span_bytes() const {
  return static_cast<double>(lines) * static_cast<double>(length + storage->pad) * format_of(storage->type).bits / 8;
}

std::array<Footprint, 4> footprints_of(const Problem& p) {
  const auto footprint = [](const Storage& storage, int64_t matrices, int64_t rows, int64_t cols) {
    if (storage.layout == Layout::col) std::swap(rows, cols);
    return Footprint{.storage = &storage, .lines = matrices * rows, .length = cols};
  };
  return {footprint(p.a, p.batch, p.m, p.k), footprint(p.b, p.b_matrices(), p.k, p.n),
          footprint(p.c, p.c_mode == CMode::separate ? p.batch : 0, p.m, p.n), footprint(p.d, p.batch, p.m, p.n)};
}

std::vector<Segment> segments_of(const Problem& problem) {
  std::vector<Segment> segments;
  int64_t row = 0;
  for (int64_t i = 0; i < problem.b_matrices(); ++i) {
    const int64_t rows = problem.groups.empty() ? problem.m : problem.groups[i];
    segments.push_back({.first_row = row, .rows = rows, .b_matrix = i});
    row += rows;
  }
  return segments;
}

}  // namespace tilefuzz
