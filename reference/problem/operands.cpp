#include "reference/problem/operands.h"

#include <utility>

namespace tilefuzz {
namespace {

float nearest_zero(Type type) {
  const Format& format = format_of(type);
  return format.is_table() ? format.table[encode(format, 0)] : 0;
}

// Whether zero is a code, and each value's negation too.
bool is_symmetric(const Storage& storage, const Decoding& decoding) {
  const Format& format = format_of(storage.type);
  return decoding.zero == Zero::none && !format.is_unsigned() && !format.is_table();
}

}  // namespace

Factor::Factor(Type type, const Scale& scale, int64_t matrices, int64_t lines, int64_t k)
    : ScaleGrid(scale.granularity, matrices, lines, k),
      type(type),
      scale(scale),
      matrices(matrices),
      k(k),
      values(matrices * lines * k, nearest_zero(type)),
      scales(blocks(), 1.0) {}

std::span<const double> Factor::scales_of(int64_t index) const {
  return {scales.data() + first_block(index), static_cast<size_t>(scale_k)};
}

Operands::Operands(const Problem& p)
    : a(p.a.type, p.a_scale, p.a_matrices(), p.a_rows(), p.k),
      b(p.b.type, p.b_scale, p.b_matrices(), p.n, p.k),
      segments(segments_of(p)),
      sliced(!is_symmetric(p.a, p.a_decoding) && is_symmetric(p.b, p.b_decoding) ? kB : kA) {
  for (const Role role : kAllRoles) {
    const TensorInfo& info = info_of(role);
    const bool multiplies = info.use == Use::factor || info.use == Use::multiplier;
    if (info.given != nullptr) {
      others_[role] = info.given(p);
    } else if (multiplies || info.use == Use::addend || info.use == Use::zero) {
      others_[role].assign(info.layout(p).shape.size(), multiplies ? 1 : 0);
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

Operands Operands::slice(int64_t begin, int64_t end, bool is_bare) const {
  Operands part = *this;
  const Factor& from = factor(sliced);
  Factor& to = part.factor(sliced);
  std::ranges::fill(to.values, nearest_zero(to.type));
  for (int64_t line = 0; line < from.all_lines(); ++line) {
    for (int64_t i = begin; i < end; ++i) to.line(line)[k_order[i]] = from.line(line)[k_order[i]];
  }
  for (size_t i = 0; i < purposes.size(); ++i) {
    if (purposes[i] != Purpose::term && !is_bare) to.values[i] = from.values[i];
  }
  return part;
}

}  // namespace tilefuzz
