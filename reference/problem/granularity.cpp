#include "reference/problem/granularity.h"

#include <charconv>

namespace tilefuzz {

std::string Granularity::name() const {
  switch (kind) {
    case Kind::none: return "none";
    case Kind::tensor: return "tensor";
    case Kind::matrix: return "matrix";
    case Kind::row: return "row";
    case Kind::block: break;
  }
  return std::to_string(lines) + "x" + std::to_string(k);
}

std::optional<Granularity> Granularity::parse(std::string_view name) {
  if (name == "none") return Granularity{};
  if (name == "tensor") return Granularity{.kind = Kind::tensor};
  if (name == "matrix") return Granularity{.kind = Kind::matrix};
  if (name == "row") return Granularity{.kind = Kind::row};

  Granularity block{.kind = Kind::block};
  const char* end = name.data() + name.size();
  const char* cross = std::from_chars(name.data(), end, block.lines).ptr;
  if (cross == end || *cross != 'x' || std::from_chars(cross + 1, end, block.k).ptr != end) return std::nullopt;
  constexpr int64_t kLargest = int64_t{1} << 30;
  if (block.lines < 1 || block.k < 1 || block.lines > kLargest || block.k > kLargest) return std::nullopt;
  return block;
}

ScaleGrid::ScaleGrid(const Granularity& granularity, int64_t matrices, int64_t lines, int64_t k) : lines(lines) {
  using enum Granularity::Kind;
  const bool single = granularity.kind == none || granularity.kind == tensor;
  const bool spans_lines = single || granularity.kind == matrix;
  block_lines = std::max<int64_t>(spans_lines ? lines : granularity.lines, 1);
  block_k = granularity.kind == block ? granularity.k : std::max<int64_t>(k, 1);
  scale_matrices = single ? 1 : matrices;
  scale_lines = spans_lines ? 1 : ceil_div(lines, block_lines);
  scale_k = granularity.kind == block ? ceil_div(k, block_k) : 1;
}

}  // namespace tilefuzz
