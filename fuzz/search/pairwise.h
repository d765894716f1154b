// Build keys for a target whose compiles are slow: each holds as many pairs of values as it can that none before it
// did.
#pragma once

#include <unordered_set>

#include "fuzz/search/generator.h"

namespace tilefuzz {

// A hash of each value of a case's build key, and of each pair of them.
std::vector<uint64_t> pairs_in(const Space& space, const Case& c, const KeySet& among = ~KeySet());

// The sequence depends on the seed alone. Each worker takes its own places in it, so that campaigns with any number of
// workers build the same keys first, and `--compile-only` can fill the cache for them.
class PairwiseKeys {
 public:
  static constexpr size_t kLargestFamily = 8;

  PairwiseKeys(const Generator& generator, const Space& space, uint64_t seed, uint32_t worker, uint32_t workers)
      : generator_(generator), space_(space), random_(seed), to_skip_(worker), workers_(workers) {}

  // One key; or where the target's configs share compiles, a family that agrees in its family keys.
  std::vector<Choices> next();

 private:
  std::vector<Choices> draw_family();
  // A relative of `first`, if that is given.
  std::optional<Case> draw(const Case* first);

  const Generator& generator_;
  const Space& space_;
  Random random_;
  uint32_t to_skip_;
  uint32_t workers_;
  std::unordered_set<uint64_t> covered_;
  std::unordered_set<std::string> drawn_;  // Build keys.
};

}  // namespace tilefuzz
