#include "reference/problem/packing.h"

#include <cstring>

namespace tilefuzz {
namespace {

// Calls body(first element in memory, stride in memory, first index in the dense array, count) for each row.
template <class Body>
void for_each_row(const Shape& t, const Body& body) {
  for (int64_t matrix = 0; matrix < t.matrices; ++matrix) {
    for (int64_t row = 0; row < t.rows; ++row) {
      body(matrix * t.matrix_stride + row * t.row_stride, t.col_stride, (matrix * t.rows + row) * t.cols, t.cols);
    }
  }
}

// Encoding is quick only in long runs, and a transposition only in blocks.
template <class Code, class Real>
void pack_in_bands(const Format& format, const Shape t, std::span<const Real> values, std::byte* bytes) {
  constexpr int64_t kBand = 16;
  std::vector<Code> band(std::min(kBand, t.rows) * t.cols);
  if (band.empty()) return;
  for (int64_t matrix = 0; matrix < t.matrices; ++matrix) {
    for (int64_t top = 0; top < t.rows; top += kBand) {
      const int64_t rows = std::min(kBand, t.rows - top);
      store_values(format, reinterpret_cast<std::byte*>(band.data()), 0, 1,
                   values.data() + (matrix * t.rows + top) * t.cols, rows * t.cols);
      std::byte* to = bytes + (matrix * t.matrix_stride + top * t.row_stride) * sizeof(Code);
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

template <class Real>
std::vector<std::byte> pack(const TensorLayout& layout, const Shape& shape, std::span<const Real> values,
                            std::byte padding) {
  std::vector<std::byte> bytes(layout.held_bytes(), padding);
  const Format& format = format_of(layout.type);
  if (format.bits % 8 != 0) {
    for_each_row(shape, [&](int64_t first, int64_t stride, int64_t index, int64_t count) {
      store_values(format, bytes.data(), first, stride, values.data() + index, count);
    });
  } else if (shape.col_stride == 1 && shape.row_stride == shape.cols) {
    store_values(format, bytes.data(), 0, 1, values.data(), shape.size());
  } else if (format.bits == 8) {
    pack_in_bands<uint8_t>(format, shape, values, bytes.data());
  } else if (format.bits == 16) {
    pack_in_bands<uint16_t>(format, shape, values, bytes.data());
  } else {
    pack_in_bands<uint32_t>(format, shape, values, bytes.data());
  }
  return bytes;
}

// The same tensor, with its lines in memory as its rows.
Shape by_lines(const Shape& shape) { return shape.col_stride == 1 ? shape : shape.transposed(); }

}  // namespace

ByRole<PackedTensor> pack_inputs(const Problem& problem, const Operands& x) {
  ByRole<PackedTensor> tensors;
  for (const Role role : kAllRoles) {
    tensors[role].layout = layout_of(role, problem);
    const TensorLayout& layout = tensors[role].layout;
    if (!layout.present || info_of(role).is_written()) continue;
    // B's values are held as N x K.
    const Shape shape = role == kB ? layout.shape.transposed() : layout.shape;
    tensors[role].bytes = Operands::with_values(
        x, role, [&](const auto& values) { return pack(layout, shape, std::span(values), kPoison); });
  }
  return tensors;
}

std::vector<std::byte> pack_output(const TensorLayout& layout, std::span<const double> values) {
  return pack(layout, layout.shape, values, kCanary);
}

std::vector<std::byte> pack_uniform_output(const TensorLayout& layout, double value) {
  const Format& format = format_of(layout.type);
  if (format.bits % 8 != 0 || layout.shape.size() == 0)
    return pack_output(layout, std::vector(layout.shape.size(), value));
  const Shape lines = by_lines(layout.shape);
  std::vector<std::byte> first(lines.cols * format.bits / 8);
  store_values(format, first.data(), 0, 1, std::vector(lines.cols, value).data(), lines.cols);
  std::vector<std::byte> bytes(layout.held_bytes(), kCanary);
  for_each_row(lines, [&](int64_t element, int64_t /*stride*/, int64_t /*index*/, int64_t /*count*/) {
    std::ranges::copy(first, bytes.data() + element * format.bits / 8);
  });
  return bytes;
}

std::vector<double> unpack_output(const TensorLayout& layout, std::span<const std::byte> bytes) {
  std::vector<double> values(layout.shape.size());
  for_each_row(layout.shape, [&](int64_t first, int64_t stride, int64_t index, int64_t count) {
    load_values(format_of(layout.type), bytes.data(), first, stride, values.data() + index, count);
  });
  return values;
}

std::optional<size_t> changed_padding(const TensorLayout& layout, std::span<const std::byte> bytes) {
  const int bits = format_of(layout.type).bits;
  if (layout.shape.size() == layout.shape.matrices * layout.shape.matrix_stride) return std::nullopt;
  // With canaries put in place of the elements, the buffer should hold nothing else.
  const std::vector<std::byte> canaries(bytes.size(), kCanary);
  std::vector<std::byte> rest(bytes.begin(), bytes.end());
  for_each_row(by_lines(layout.shape), [&](int64_t first, int64_t stride, int64_t /*index*/, int64_t count) {
    if (bits % 8 == 0 && stride == 1) {
      std::fill_n(rest.data() + first * bits / 8, count * bits / 8, kCanary);
      return;
    }
    for (int64_t at = first; at < first + count * stride; at += stride)
      store_code(rest.data(), at, bits, load_code(canaries.data(), at, bits));
  });
  if (rest == canaries) return std::nullopt;
  return layout.spread.to_device(std::ranges::mismatch(rest, canaries).in1 - rest.begin());
}

}  // namespace tilefuzz
