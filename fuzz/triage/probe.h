// All that triage knows of a kernel: one question, with four answers.
#pragma once

#include <functional>
#include <span>

#include "harness/model/case.h"

namespace tilefuzz {

enum class Answer : uint8_t {
  same,   // It fails as the case in hand does.
  other,  // It fails in another way, which says nothing of where this bug ends.
  passed,
  no_verdict,  // It was refused, or could not be run or judged.
};

struct Probe {
  std::function<Answer(const Case&)> ask;
  // These may be asked about soon.
  std::function<void(std::span<const Case>)> prefetch = [](std::span<const Case>) {};
  // Each config takes seconds or more.
  bool compiles_slowly = false;
  // If so, a wrong output may be right by luck under some seeds.
  bool depends_on_values = false;

  // Tries up to `seeds` seeds while the case passes, and leaves in `c` the one under which it fails.
  Answer ask_with_seeds(Case& c, int seeds) const;
};

// What triage may spend on one bug.
struct Effort {
  int64_t fresh_cases = 64;  // On each side of a condition, in a round.
  int64_t window = 66;       // How many sizes in a row are tried along M, N and K.
  int64_t new_builds = 2;    // Configs that are compiled only for the sake of fresh cases.
  int64_t padding = 1;       // A case costs as if each of M, N and K were this much larger.
  double most_products = 0x1p20;

  // Where each case takes long.
  void try_few_cases() {
    fresh_cases = std::min<int64_t>(fresh_cases, 16);
    window = 0;
  }

  [[nodiscard]] double cost_of(const Problem& p) const {
    return static_cast<double>(p.d_matrices() * (p.m * p.experts.top_k + padding) + p.experts.count) *
           static_cast<double>(p.n + padding) * static_cast<double>(p.k + padding);
  }
};

}  // namespace tilefuzz
