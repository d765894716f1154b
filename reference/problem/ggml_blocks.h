// ggml's quantised types, each as the problem that it states and the bytes of its blocks.
#pragma once

#include "reference/problem/repacking.h"

namespace tilefuzz {

class BlockWriter;

struct GgmlType {
  std::string_view name;
  Type codes;
  Zero zero;
  int64_t scale_k;  // The values that share a scale.
  Type scale_type;
  int64_t block_k;  // Those of a block. If that is more, it has an f16 super-scale.
  int64_t block_bytes;
  void (*write)(BlockWriter&);
};
std::span<const GgmlType> ggml_types();

// As bytes: [matrix][line][block][byte].
PackedTensor pack_ggml(const GgmlType& type, Role operand, const Problem& problem, const HeldBytes& held);

}  // namespace tilefuzz
