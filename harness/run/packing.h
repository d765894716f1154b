// Lays a case's numbers out as the bytes that a kernel sees, and reads its output back.
#pragma once

#include <optional>
#include <span>

#include "harness/executor/job.h"
#include "reference/problem/operands.h"

namespace tilefuzz {

// Every tensor but D. Padding is poisoned.
std::array<PackedTensor, kRoles> pack_inputs(const Problem& problem, const Operands& x);

// D, holding `values` ([batch][m][n]), with canaries in its padding.
PackedTensor pack_output(const Problem& problem, std::span<const double> values);
// The same, where every output has one value.
PackedTensor pack_uniform_output(const Problem& problem, double value);

// The tensors as a target will see them, with no memory behind their addresses.
std::array<tf_tensor, kRoles> describe_tensors(const Problem& problem, int64_t alignment);

std::vector<double> unpack_output(const TensorLayout& layout, std::span<const std::byte> bytes);

// Such as "D[1][2]", for an index into the unpacked output.
std::string name_output(const Problem& p, int64_t index);

// The offset of a byte of padding that differs between the two, if any does.
std::optional<size_t> changed_padding(const PackedTensor& before, std::vector<std::byte> after);

}  // namespace tilefuzz
