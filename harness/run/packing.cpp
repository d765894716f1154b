#include "harness/run/packing.h"

#include <fmt/format.h>

#include <cstring>

#include "harness/device/guarded_buffer.h"

namespace tilefuzz {
namespace {

// The last line keeps its padding, as BLAS has it: a kernel that reads that far is not wrong.
PackedTensor allocate(const Storage& storage, int64_t matrices, int64_t rows, int64_t cols, std::byte padding) {
  const bool by_rows = storage.layout == Layout::row;
  const int64_t leading = (by_rows ? cols : rows) + storage.held_pad();
  const int64_t bits = format_of(storage.type).bits;
  const int64_t matrix_stride = leading * (by_rows ? rows : cols);
  const Spread spread{.lines = static_cast<uint64_t>(matrices * (by_rows ? rows : cols)),
                      .line_bits = static_cast<uint64_t>(leading * bits),
                      .gap_bytes = static_cast<uint64_t>((storage.pad - storage.held_pad()) * bits / 8)};
  return {.layout = {.present = true,
                     .type = storage.type,
                     .offset_bytes = static_cast<uint64_t>(storage.offset * bits / 8),
                     .shape = {.matrices = matrices,
                               .rows = rows,
                               .cols = cols,
                               .matrix_stride = matrix_stride,
                               .row_stride = by_rows ? leading : 1,
                               .col_stride = by_rows ? 1 : leading},
                     .spread = spread.gap_bytes > 0 ? spread : Spread{}},
          .bytes = std::vector<std::byte>(ceil_div(matrices * matrix_stride * bits, 8), padding)};
}

// Calls body(first element in memory, stride in memory, first index in the dense array, count) for each row.
template <class Body>
void for_each_row(const tf_tensor& t, const Body& body) {
  for (int64_t matrix = 0; matrix < t.matrices; ++matrix) {
    for (int64_t row = 0; row < t.rows; ++row) {
      body(matrix * t.matrix_stride + row * t.row_stride, t.col_stride, (matrix * t.rows + row) * t.cols, t.cols);
    }
  }
}

// Encoding is quick only in long runs, and a transposition only in blocks.
template <class Code, class Real>
void pack_in_bands(PackedTensor& tensor, std::span<const Real> values) {
  constexpr int64_t kBand = 16;
  const tf_tensor t = tensor.layout.shape;
  std::vector<Code> band(std::min(kBand, t.rows) * t.cols);
  if (band.empty()) return;
  for (int64_t matrix = 0; matrix < t.matrices; ++matrix) {
    for (int64_t top = 0; top < t.rows; top += kBand) {
      const int64_t rows = std::min(kBand, t.rows - top);
      store_values(format_of(tensor.layout.type), reinterpret_cast<std::byte*>(band.data()), 0, 1,
                   values.data() + (matrix * t.rows + top) * t.cols, rows * t.cols);
      std::byte* to = tensor.bytes.data() + (matrix * t.matrix_stride + top * t.row_stride) * sizeof(Code);
      if (t.col_stride == 1) {
        for (int64_t row = 0; row < rows; ++row)
          std::memcpy(to + row * t.row_stride * sizeof(Code), &band[row * t.cols], t.cols * sizeof(Code));
        continue;
      }
      const Code* from = band.data();
      const auto transpose = [&](auto height) {
        for (int64_t col = 0; col < t.cols; ++col) {
          for (int64_t row = 0; row < height; ++row)
            std::memcpy(to + (col * t.col_stride + row) * sizeof(Code), from + row * t.cols + col, sizeof(Code));
        }
      };
      rows == kBand ? transpose(std::integral_constant<int64_t, kBand>()) : transpose(rows);
    }
  }
}

template <class Real = double>
PackedTensor pack(const Storage& storage, int64_t matrices, int64_t rows, int64_t cols,
                  std::span<const std::type_identity_t<Real>> values, std::byte padding = kPoison) {
  PackedTensor tensor = allocate(storage, matrices, rows, cols, padding);
  const Format& format = format_of(storage.type);
  const tf_tensor& shape = tensor.layout.shape;
  if (format.bits % 8 != 0) {
    for_each_row(shape, [&](int64_t first, int64_t stride, int64_t index, int64_t count) {
      store_values(format, tensor.bytes.data(), first, stride, values.data() + index, count);
    });
  } else if (shape.col_stride == 1 && shape.row_stride == cols) {
    store_values(format, tensor.bytes.data(), 0, 1, values.data(), matrices * rows * cols);
  } else if (format.bits == 8) {
    pack_in_bands<uint8_t>(tensor, values);
  } else if (format.bits == 16) {
    pack_in_bands<uint16_t>(tensor, values);
  } else {
    pack_in_bands<uint32_t>(tensor, values);
  }
  return tensor;
}

// B's values are held as N x K.
PackedTensor pack_b(const Problem& problem, const Factor& b) {
  Storage transposed = problem.b;
  transposed.layout = problem.b.layout == Layout::row ? Layout::col : Layout::row;
  PackedTensor tensor = pack<float>(transposed, b.matrices, b.lines, b.k, b.values);
  std::swap(tensor.layout.shape.rows, tensor.layout.shape.cols);
  std::swap(tensor.layout.shape.row_stride, tensor.layout.shape.col_stride);
  return tensor;
}

PackedTensor absent(Type type) { return {.layout = {.type = type}}; }

PackedTensor pack_scales(const Factor& factor) {
  if (!factor.scaled()) return absent(factor.scale.type);
  PackedTensor tensor =
      pack({.type = factor.scale.type}, factor.scale_matrices, factor.scale_lines, factor.scale_k, factor.scales);
  const Granularity& granularity = factor.scale.granularity;
  tf_tensor& shape = tensor.layout.shape;
  shape.block_rows = granularity.kind == Granularity::Kind::row ? 1 : granularity.lines;
  shape.block_k = granularity.k;
  if (granularity.kind == Granularity::Kind::tensor) shape.matrix_stride = shape.row_stride = 0;
  if (granularity.kind != Granularity::Kind::block) shape.col_stride = 0;
  return tensor;
}

// As an M x N matrix that is broadcast along one axis.
PackedTensor pack_bias(const Problem& problem, std::span<const double> values) {
  if (problem.bias == Bias::none) return absent(problem.bias_type);
  const bool by_row = problem.bias == Bias::row;
  PackedTensor tensor = pack({.type = problem.bias_type}, 1, by_row ? problem.m : 1, by_row ? 1 : problem.n, values);
  tf_tensor& shape = tensor.layout.shape;
  shape.matrix_stride = 0;
  (by_row ? shape.col_stride : shape.row_stride) = 0;
  return tensor;
}

}  // namespace

std::array<PackedTensor, kRoles> pack_inputs(const Problem& p, const Operands& x) {
  std::array<PackedTensor, kRoles> tensors;
  tensors[kA] = pack<float>(p.a, p.batch, p.m, p.k, x.a.values);
  tensors[kB] = pack_b(p, x.b);
  tensors[kC] = p.c_mode == CMode::separate ? pack(p.c, p.batch, p.m, p.n, x.c) : absent(p.c.type);
  tensors[kAScale] = pack_scales(x.a);
  tensors[kBScale] = pack_scales(x.b);
  tensors[kBias] = pack_bias(p, x.bias);
  if (p.d_scale) tensors[kDScale] = pack({.type = Type::f32}, 1, 1, 1, {&x.d_scale, 1});
  const std::vector<double> groups(p.groups.begin(), p.groups.end());
  tensors[kGroups] = groups.empty() ? absent(Type::i32) : pack({.type = Type::i32}, 1, 1, std::ssize(groups), groups);
  return tensors;
}

PackedTensor pack_output(const Problem& p, std::span<const double> values) {
  return pack(p.d, p.batch, p.m, p.n, values, kCanary);
}

PackedTensor pack_uniform_output(const Problem& p, double value) {
  PackedTensor tensor = allocate(p.d, p.batch, p.m, p.n, kCanary);
  const int64_t inner = p.d.layout == Layout::row ? p.n : p.m;
  const int64_t bits = format_of(p.d.type).bits;
  if (bits % 8 != 0 || tensor.bytes.empty()) return pack_output(p, std::vector(p.outputs(), value));
  store_values(format_of(p.d.type), tensor.bytes.data(), 0, 1, std::vector(inner, value).data(), inner);
  const size_t line = (inner + p.d.held_pad()) * bits / 8;
  for (size_t at = line; at < tensor.bytes.size(); at += line)
    std::copy_n(tensor.bytes.data(), line, tensor.bytes.data() + at);
  return tensor;
}

std::array<tf_tensor, kRoles> describe_tensors(const Problem& p, int64_t alignment) {
  std::array<PackedTensor, kRoles> packed = pack_inputs(p, Operands(p));
  packed[kD] = allocate(p.d, p.batch, p.m, p.n, kCanary);
  if (p.c_mode == CMode::in_place) packed[kC] = packed[kD];
  std::array<tf_tensor, kRoles> tensors{};
  for (size_t role = 0; role < kRoles; ++role) {
    const TensorLayout& layout = packed[role].layout;
    tensors[role] = layout.describe();
    tensors[role].bytes = layout.spread.span_of(packed[role].bytes.size());
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (layout.present) tensors[role].data = reinterpret_cast<void*>(alignment + layout.offset_bytes);
  }
  return tensors;
}

std::vector<double> unpack_output(const TensorLayout& layout, std::span<const std::byte> bytes) {
  std::vector<double> values(layout.shape.matrices * layout.shape.rows * layout.shape.cols);
  for_each_row(layout.shape, [&](int64_t first, int64_t stride, int64_t index, int64_t count) {
    load_values(format_of(layout.type), bytes.data(), first, stride, values.data() + index, count);
  });
  return values;
}

std::string name_output(const Problem& p, int64_t index) {
  const std::string batch = p.batch > 1 ? fmt::format("[{}]", index / (p.m * p.n)) : "";
  return fmt::format("D{}[{}][{}]", batch, index / p.n % p.m, index % p.n);
}

std::optional<size_t> changed_padding(const PackedTensor& before, std::vector<std::byte> after) {
  const int bits = format_of(before.layout.type).bits;
  tf_tensor lines = before.layout.shape;
  if (lines.col_stride != 1) {
    std::swap(lines.rows, lines.cols);
    std::swap(lines.row_stride, lines.col_stride);
  }
  for_each_row(lines, [&](int64_t first, int64_t stride, int64_t /*index*/, int64_t count) {
    if (bits % 8 == 0 && stride == 1) {
      std::copy_n(before.bytes.data() + first * bits / 8, count * bits / 8, after.data() + first * bits / 8);
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      store_code(after.data(), first + i * stride, bits, load_code(before.bytes.data(), first + i * stride, bits));
    }
  });
  if (after == before.bytes) return std::nullopt;
  const auto held = static_cast<size_t>(std::ranges::mismatch(after, before.bytes).in1 - after.begin());
  return before.layout.spread.to_device(held);
}

}  // namespace tilefuzz
