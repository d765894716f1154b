// Lays a problem's numbers out as the bytes that a kernel sees, and reads its outputs back.
#pragma once

#include <optional>
#include <span>

#include "reference/problem/operands.h"

namespace tilefuzz {

// Around and between an input's elements. It is a small finite number in every format, because a correct kernel may
// read it and multiply it by zero.
constexpr std::byte kPoison{0x41};
// Around and between an output's.
constexpr std::byte kCanary{0xa5};

struct PackedTensor {
  TensorLayout layout;
  std::vector<std::byte> bytes;
};

// Every tensor's layout, and the bytes of those that are only read. Padding is poisoned.
ByRole<PackedTensor> pack_inputs(const Problem& problem, const Operands& x);

// An output that holds `values` ([batch][m][n]), with canaries in its padding.
std::vector<std::byte> pack_output(const TensorLayout& layout, std::span<const double> values);
// The same, where every element has one value.
std::vector<std::byte> pack_uniform_output(const TensorLayout& layout, double value);

std::vector<double> unpack_output(const TensorLayout& layout, std::span<const std::byte> bytes);

// The offset on the device of a byte of an output's padding that is no longer a canary, if there is one.
std::optional<size_t> changed_padding(const TensorLayout& layout, std::span<const std::byte> bytes);

}  // namespace tilefuzz
