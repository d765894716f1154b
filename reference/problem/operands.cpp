#include "reference/problem/operands.h"

#include <utility>

namespace tilefuzz {

Factor::Factor(Type type, const Scale& scale, int64_t matrices, int64_t lines, int64_t k)
    : ScaleGrid(scale.granularity, matrices, lines, k),
      type(type),
      scale(scale),
      matrices(matrices),
      lines(lines),
      k(k),
      values(matrices * lines * k),
      scales(scale_matrices * scale_lines * scale_k, 1.0) {}

std::span<const double> Factor::scales_of(int64_t index) const {
  if (std::ssize(scales) == scale_k) return scales;
  const int64_t matrix = scale_matrices == 1 ? 0 : index / lines;
  return {scales.data() + (matrix * scale_lines + index % lines / block_lines) * scale_k, static_cast<size_t>(scale_k)};
}

Operands::Operands(const Problem& problem)
    : a(problem.a.type, problem.a_scale, problem.batch, problem.m, problem.k),
      b(problem.b.type, problem.b_scale, problem.b_matrices(), problem.n, problem.k) {
  for (const Role role : kAllRoles) {
    const TensorInfo& info = info_of(role);
    if (info.given != nullptr) {
      others_[role] = info.given(problem);
    } else if (info.use == Use::addend || info.use == Use::factor) {
      others_[role].assign(info.layout(problem).shape.size(), info.use == Use::factor ? 1 : 0);
    }
  }
}

const std::vector<double>& Operands::operator[](Role role) const {
  if (role == kAScale) return a.scales;
  if (role == kBScale) return b.scales;
  return others_[role];
}

std::vector<double>& Operands::operator[](Role role) {
  return const_cast<std::vector<double>&>(std::as_const(*this)[role]);
}

Operands Operands::slice(int64_t begin, int64_t end) const {
  Operands part = *this;
  std::ranges::fill(part.a.values, 0.0F);
  for (int64_t line = 0; line < a.all_lines(); ++line) {
    for (int64_t i = begin; i < end; ++i) part.a.line(line)[k_order[i]] = a.line(line)[k_order[i]];
  }
  return part;
}

}  // namespace tilefuzz
