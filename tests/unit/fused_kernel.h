// A kernel on the CPU for every part of the problem, written from docs/operations.md. It reads the tensors by their
// shapes, and shares no decoding and no stage with the reference.
#pragma once

#include <functional>

#include "reference/verdict/verdict.h"

namespace tilefuzz {

struct FusedKernel {
  enum class Style : uint8_t {
    decodes_first,     // Into 16 bits, as Marlin does. It sums in f32, and keeps bf16 between its stages.
    sums_zeros_apart,  // Each block's codes are summed, and then corrected by A's sum, as ggml does.
    splits_k,          // Backwards, in parts that are added in 16 bits.
  };
  Style style;
  std::function<bool(int64_t row, int64_t col, int64_t k)> loses = [](int64_t, int64_t, int64_t) { return false; };

  [[nodiscard]] std::vector<double> run(const Problem& p, const Operands& x) const;
  // As the runner does it: the dense run, and then slices where that is not proof enough.
  [[nodiscard]] Verdict verdict(const Problem& p, const Operands& x, const Numerics& numerics) const;
};

}  // namespace tilefuzz
