// Chooses each config by what those before it showed. It prefers pairs of values that have seldom been tried or have
// led to new code, avoids those that were barren, and now and then varies a config that ran rare code.
#pragma once

#include <unordered_map>

#include "fuzz/search/generator.h"
#include "fuzz/search/visit.h"

namespace tilefuzz {

class ConfigSearch {
 public:
  ConfigSearch(const Generator& generator, const Space& space, uint64_t seed, uint32_t worker)
      : generator_(generator), space_(space), random_(seed, 33), breaks_rules_(worker < kWorkersBreakingRules) {}

  Choices next();
  // Up to so many configs that share most of their values with this one, and all of `kept`.
  std::vector<Choices> neighbours_of(const Case& config, size_t count, const KeySet& kept);
  void learn(const Case& config, const Visit& visit);

 private:
  // Each would have to learn by itself, at the cost of compiles, that the target enforces a rule.
  static constexpr uint32_t kWorkersBreakingRules = 2;

  struct Pair {
    int drawn = 0;
    int visited = 0;
    int barren = 0;
    double yield = 0;  // Up to 1 for each visit, by how much new code it ran.
  };
  struct Parent {
    Case config;
    std::vector<uint32_t> rare_features;
    int children = 0;
  };

  // A neighbour of `parent`, if that is given.
  std::optional<Case> draw_best(const Case* parent, const KeySet& kept);
  std::optional<Case> draw_neighbour(const Case& parent, KeySet kept);
  std::optional<Case> draw_afresh(bool breaks_a_rule);
  [[nodiscard]] std::vector<uint64_t> pairs_of(const Case& config) const;
  [[nodiscard]] double promise_of(const std::vector<uint64_t>& pairs) const;
  [[nodiscard]] double rarity_of(const Parent& parent) const;

  const Generator& generator_;
  const Space& space_;
  Random random_;
  bool breaks_rules_;
  std::unordered_map<uint64_t, Pair> pairs_;
  std::unordered_map<uint32_t, int> configs_with_;  // Each feature.
  std::vector<Parent> parents_;
};

}  // namespace tilefuzz
