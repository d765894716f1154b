#include "reference/problem/tensors.h"

#include <fmt/format.h>

namespace tilefuzz {
namespace {

TensorLayout absent(Type type) { return {.type = type}; }

TensorLayout matrices(const Storage& storage, int64_t count, int64_t rows, int64_t cols) {
  const bool by_rows = storage.layout == Layout::row;
  const int64_t lines = by_rows ? rows : cols;
  const int64_t leading = (by_rows ? cols : rows) + storage.held_pad();
  const int64_t bits = format_of(storage.type).bits;
  const Spread spread{.lines = static_cast<uint64_t>(count * lines),
                      .line_bits = static_cast<uint64_t>(leading * bits),
                      .gap_bytes = static_cast<uint64_t>((storage.pad - storage.held_pad()) * bits / 8)};
  return {.present = true,
          .type = storage.type,
          .offset_bytes = static_cast<uint64_t>(storage.offset * bits / 8),
          .shape = {.matrices = count,
                    .rows = rows,
                    .cols = cols,
                    .matrix_stride = leading * lines,
                    .row_stride = by_rows ? leading : 1,
                    .col_stride = by_rows ? 1 : leading},
          .spread = spread.gap_bytes > 0 ? spread : Spread{}};
}

TensorLayout scales(const Scale& scale, int64_t count, int64_t lines, int64_t k) {
  using enum Granularity::Kind;
  const Granularity& granularity = scale.granularity;
  if (!granularity.present()) return absent(scale.type);
  const ScaleGrid grid(granularity, count, lines, k);
  TensorLayout layout = matrices({.type = scale.type}, grid.scale_matrices, grid.scale_lines, grid.scale_k);
  layout.block_rows = granularity.kind == row ? 1 : granularity.lines;
  layout.block_k = granularity.k;
  const bool is_single = granularity.kind == tensor;
  layout.broadcast = {.matrices = is_single, .rows = is_single, .cols = granularity.kind != block};
  return layout;
}

TensorLayout a(const Problem& p) { return matrices(p.a, p.batch, p.m, p.k); }
TensorLayout b(const Problem& p) { return matrices(p.b, p.b_matrices(), p.k, p.n); }
TensorLayout d(const Problem& p) { return matrices(p.d, p.batch, p.m, p.n); }
TensorLayout a_scale(const Problem& p) { return scales(p.a_scale, p.batch, p.m, p.k); }
TensorLayout b_scale(const Problem& p) { return scales(p.b_scale, p.b_matrices(), p.n, p.k); }
TensorLayout d_scale(const Problem& p) { return p.d_scale ? matrices({}, 1, 1, 1) : absent(Type::f32); }

TensorLayout c(const Problem& p) {
  if (p.c_mode == CMode::none) return absent(p.c.type);
  if (p.c_mode == CMode::in_place) return {.type = p.c.type, .shape = d(p).shape, .stored_in = kD};
  return matrices(p.c, p.batch, p.m, p.n);
}

// An M x N matrix that is broadcast along one axis.
TensorLayout bias(const Problem& p) {
  if (p.bias == Bias::none) return absent(p.bias_type);
  const bool by_row = p.bias == Bias::row;
  TensorLayout layout = matrices({.type = p.bias_type}, 1, by_row ? p.m : 1, by_row ? 1 : p.n);
  layout.broadcast = {.matrices = true, .rows = !by_row, .cols = by_row};
  return layout;
}

TensorLayout groups(const Problem& p) {
  return p.groups.empty() ? absent(Type::i32) : matrices({.type = Type::i32}, 1, 1, std::ssize(p.groups));
}
std::vector<double> rows_of_groups(const Problem& p) { return {p.groups.begin(), p.groups.end()}; }

constexpr auto kTensors = std::to_array<TensorInfo>({
    {"a", "A", "A", Use::operand, a},
    {"b", "B", "B", Use::operand, b},
    {"c", "C", "C", Use::addend, c},
    {"d", "D", "D", Use::output, d},
    {"a_scale", "a_scale", "a_scale", Use::scale, a_scale},
    {"b_scale", "b_scale", "b_scale", Use::scale, b_scale},
    {"d_scale", "d_scale", "d_scale", Use::factor, d_scale},
    {"bias", "bias", "the bias", Use::addend, bias},
    {"groups", "groups", "the groups", Use::index, groups, rows_of_groups},
});
static_assert(kTensors.size() == kRoles, "each Role has a row");

}  // namespace

Shape TensorLayout::on_device() const {
  Shape there = shape;
  if (broadcast.matrices) there.matrix_stride = 0;
  if (broadcast.rows) there.row_stride = 0;
  if (broadcast.cols) there.col_stride = 0;
  if (spread.lines == 0) return there;
  const int64_t bits = format_of(type).bits;
  const auto line = static_cast<int64_t>(spread.line_bits) / bits;
  const auto gap = static_cast<int64_t>(8 * spread.gap_bytes) / bits;
  for (int64_t* stride : {&there.matrix_stride, &there.row_stride, &there.col_stride}) *stride += *stride / line * gap;
  return there;
}

const TensorInfo& info_of(Role role) { return kTensors[role]; }

std::vector<Role> outputs_of(const Problem& problem) {
  std::vector<Role> outputs;
  for (const Role role : kAllRoles) {
    if (info_of(role).is_written() && layout_of(role, problem).present) outputs.push_back(role);
  }
  return outputs;
}

std::string name_output(const Problem& p, int64_t index) {
  const Role output = outputs_of(p)[index / p.outputs()];
  const std::string batch = p.batch > 1 ? fmt::format("[{}]", index / (p.m * p.n) % p.batch) : "";
  return fmt::format("{}{}[{}][{}]", info_of(output).symbol, batch, index / p.n % p.m, index % p.n);
}

}  // namespace tilefuzz
