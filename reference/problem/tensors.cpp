#include "reference/problem/tensors.h"

#include <fmt/format.h>
#include "reference/problem/segments.h"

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
  layout.broadcast = {
      .matrices = is_single, .rows = is_single || granularity.kind == matrix, .cols = granularity.kind != block};
  return layout;
}

TensorLayout a(const Problem& p) { return matrices(p.a, p.a_matrices(), p.a_rows(), p.k); }
TensorLayout b(const Problem& p) { return matrices(p.b, p.b_matrices(), p.k, p.n); }
TensorLayout d(const Problem& p) { return matrices(p.d, p.d_matrices(), p.d_rows(), p.d_cols()); }
TensorLayout over_a(const Scale& scale, const Problem& p) { return scales(scale, p.a_matrices(), p.a_rows(), p.k); }
TensorLayout over_b(const Scale& scale, const Problem& p) { return scales(scale, p.b_matrices(), p.n, p.k); }
TensorLayout a_scale(const Problem& p) { return over_a(p.a_scale, p); }
TensorLayout b_scale(const Problem& p) { return over_b(p.b_scale, p); }
TensorLayout out_scale(const Problem& p) { return scales(p.out_scale, p.d_matrices(), p.d_rows(), p.d_cols()); }
TensorLayout d_scale(const Problem& p) { return p.d_scale ? matrices({}, 1, 1, 1) : absent(Type::f32); }

TensorLayout c(const Problem& p) {
  if (p.c_mode == CMode::none) return absent(p.c.type);
  if (p.c_mode == CMode::in_place) return {.type = p.c.type, .shape = d(p).shape, .stored_in = kD};
  return matrices(p.c, p.d_matrices(), p.m, p.n);
}

// An M x N matrix that is broadcast along one axis.
TensorLayout bias(const Problem& p) {
  if (p.bias == Bias::none) return absent(p.bias_type);
  const bool by_row = p.bias == Bias::row;
  const bool is_shared = p.bias != Bias::expert;
  TensorLayout layout =
      matrices({.type = p.bias_type}, is_shared ? 1 : p.b_matrices(), by_row ? p.m : 1, by_row ? 1 : p.n);
  layout.broadcast = {.matrices = is_shared, .rows = !by_row, .cols = by_row};
  return layout;
}

TensorLayout groups(const Problem& p) {
  return p.groups.empty() ? absent(Type::i32) : matrices({.type = Type::i32}, 1, 1, std::ssize(p.groups));
}
std::vector<double> rows_of_groups(const Problem& p) { return {p.groups.begin(), p.groups.end()}; }

// There is one beside each scale, or one in all where there are no scales.
Scale zeros(const Scale& scale, const Decoding& decoding) {
  if (decoding.zero == Zero::offset) return scale;
  if (decoding.zero != Zero::integer) return {.type = Type::i32};
  return {.granularity = scale.granularity.present() ? scale.granularity : Granularity{Granularity::Kind::tensor},
          .type = Type::i32};
}
Scale super_zeros(const Decoding& decoding) { return decoding.zero == Zero::offset ? decoding.super_scale : Scale{}; }

TensorLayout a_zero(const Problem& p) { return over_a(zeros(p.a_scale, p.a_decoding), p); }
TensorLayout b_zero(const Problem& p) { return over_b(zeros(p.b_scale, p.b_decoding), p); }
TensorLayout a_super_scale(const Problem& p) { return over_a(p.a_decoding.super_scale, p); }
TensorLayout b_super_scale(const Problem& p) { return over_b(p.b_decoding.super_scale, p); }
TensorLayout a_super_zero(const Problem& p) { return over_a(super_zeros(p.a_decoding), p); }
TensorLayout b_super_zero(const Problem& p) { return over_b(super_zeros(p.b_decoding), p); }

TensorLayout g_idx(const Problem& p) {
  return p.b_decoding.is_permuted ? matrices({.type = Type::i32}, 1, 1, p.k) : absent(Type::i32);
}
std::vector<double> blocks_in_order(const Problem& p) {
  std::vector<double> blocks(g_idx(p).shape.size());
  for (int64_t k = 0; k < std::ssize(blocks); ++k) {
    const int64_t block = k / p.b_scale.granularity.k;
    blocks[k] = static_cast<double>(block);
  }
  return blocks;
}

TensorLayout topk_ids(const Problem& p) {
  return p.experts.count > 0 ? matrices({.type = Type::i32}, 1, p.m, p.experts.top_k) : absent(Type::i32);
}
std::vector<double> experts_of_slots(const Problem& p) {
  const std::vector<int64_t> experts = route(p);
  return {experts.begin(), experts.end()};
}
TensorLayout topk_weights(const Problem& p) {
  return p.experts.is_weighted ? matrices({}, 1, p.m, p.experts.top_k) : absent(Type::f32);
}

constexpr auto kTensors = std::to_array<TensorInfo>({
    {"a", "A", "A", Use::operand, a},
    {"b", "B", "B", Use::operand, b},
    {"c", "C", "C", Use::addend, c},
    {"d", "D", "D", Use::output, d},
    {"a_scale", "a_scale", "a_scale", Use::scale, a_scale},
    {"b_scale", "b_scale", "b_scale", Use::scale, b_scale},
    {"d_scale", "d_scale", "d_scale", Use::factor, d_scale},
    {"bias", "bias", "the bias", Use::addend, bias},
    {"groups", "groups", "the groups", Use::index, groups, "", rows_of_groups},
    {"a_zero", "a_zero", "a_zero", Use::zero, a_zero, "a_zero"},
    {"b_zero", "b_zero", "b_zero", Use::zero, b_zero, "b_zero"},
    {"a_super_scale", "a_super_scale", "a_super_scale", Use::multiplier, a_super_scale, "a_super_scale"},
    {"b_super_scale", "b_super_scale", "b_super_scale", Use::multiplier, b_super_scale, "b_super_scale"},
    {"a_super_zero", "a_super_zero", "a_super_zero", Use::multiplier, a_super_zero, "a_super_scale"},
    {"b_super_zero", "b_super_zero", "b_super_zero", Use::multiplier, b_super_zero, "b_super_scale"},
    {"g_idx", "g_idx", "g_idx", Use::index, g_idx, "b_scale_order", blocks_in_order},
    {"topk_ids", "topk_ids", "topk_ids", Use::index, topk_ids, "experts", experts_of_slots},
    {"topk_weights", "topk_weights", "topk_weights", Use::multiplier, topk_weights, "experts"},
    {"out_scale", "out_scale", "out_scale", Use::output, out_scale, "out_scale"},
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
  const Role output = index < p.outputs() ? kD : kOutScale;
  if (output != kD) index -= p.outputs();
  const Shape shape = layout_of(output, p).shape;
  const int64_t row = index / shape.cols;
  const std::string matrix = shape.matrices > 1 ? fmt::format("[{}]", row / shape.rows) : "";
  std::string name = fmt::format("{}{}[{}][{}]", info_of(output).symbol, matrix, row % shape.rows, index % shape.cols);
  if (output != kD || p.experts.count == 0 || p.experts.is_summed) return name;
  return fmt::format("{} (token {}, expert {})", name, row / p.experts.top_k, route(p)[row]);
}

}  // namespace tilefuzz
