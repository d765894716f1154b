// Compares a kernel's outputs with what is expected of them.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "reference/verdict/expectation.h"

namespace tilefuzz {

struct WrongOutput {
  int64_t index;  // In the flat list of outputs.
  double seen;
  Expected expected;
};

struct Verdict {
  int64_t checked = 0;                // Right, where a wrong result would have shown.
  int64_t unchecked = 0;              // Too imprecise to judge: even 0 would have been within the bound.
  int64_t suspect = 0;                // Not the exact result, though rounding could explain it: see confirm_in_slices.
  int64_t wrong = 0;                  // Proven wrong.
  std::vector<WrongOutput> examples;  // The first few that are.
};

Verdict judge(std::span<const Expected> expected, std::span<const double> seen);

struct SliceVerdict {
  Verdict verdict;
  int64_t first_k;  // One k of the slice.
  int64_t terms;    // Zero where the addends alone are wrong.
};

// Settles suspect outputs. A fault in an index or a mask is linear in A, so it shows in one half of K or the other,
// down to a slice that is small enough for the proof; rounding does not. `run` runs the kernel on a slice and judges
// it, and gives nothing where it cannot. Returns the slice that proves the kernel wrong, if one is found.
// A kernel that `divides` may round any term that shares a sum with an addend, so the addends are run by themselves.
std::optional<SliceVerdict> confirm_in_slices(const Problem& problem, const Operands& x, bool divides,
                                              const std::function<std::optional<Verdict>(const Operands&)>& run);

}  // namespace tilefuzz
