#include "reference/problem/operands.h"

namespace tilefuzz {

Factor::Factor(Type type, const Scale& scale, int64_t matrices, int64_t lines, int64_t k)
    : type(type), scale(scale), matrices(matrices), lines(lines), k(k), values(matrices * lines * k) {
  using Kind = Granularity::Kind;
  const Granularity& g = scale.granularity;
  const bool single = g.kind == Kind::none || g.kind == Kind::tensor;
  block_lines = single ? std::max<int64_t>(lines, 1) : std::max<int64_t>(g.lines, 1);
  block_k = g.kind == Kind::block ? g.k : std::max<int64_t>(k, 1);
  scale_matrices = single ? 1 : matrices;
  scale_lines = single ? 1 : ceil_div(lines, block_lines);
  scale_k = g.kind == Kind::block ? ceil_div(k, block_k) : 1;
  scales.assign(scale_matrices * scale_lines * scale_k, 1.0);
}

std::span<const double> Factor::scales_of(int64_t index) const {
  if (std::ssize(scales) == scale_k) return scales;
  const int64_t matrix = scale_matrices == 1 ? 0 : index / lines;
  return {scales.data() + (matrix * scale_lines + index % lines / block_lines) * scale_k, static_cast<size_t>(scale_k)};
}

Operands::Operands(const Problem& problem)
    : a(problem.a.type, problem.a_scale, problem.batch, problem.m, problem.k),
      b(problem.b.type, problem.b_scale, problem.b_matrices(), problem.n, problem.k),
      c(problem.c_mode == CMode::none ? 0 : problem.outputs()),
      bias(problem.bias_size()) {}

Operands Operands::slice(int64_t begin, int64_t end) const {
  Operands part = *this;
  std::ranges::fill(part.a.values, 0.0F);
  for (int64_t line = 0; line < a.all_lines(); ++line) {
    for (int64_t i = begin; i < end; ++i) part.a.line(line)[k_order[i]] = a.line(line)[k_order[i]];
  }
  return part;
}

}  // namespace tilefuzz
