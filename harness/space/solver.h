// Finds a legal point near a preferred one. The generator draws with it, and the shrinker repairs with it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/space/space.h"

namespace tilefuzz {

struct Preference {
  Value value;
  // Where the value will not do, a range tries its neighbours. A list is tried in an order shuffled by this,
  // or simplest first where it is zero.
  uint64_t shuffle = 0;
};

class Solver {
 public:
  explicit Solver(const Space& space);

  // Narrows a key's values.
  void restrict(size_t key, Domain domain) { domains_[key] = std::move(domain); }
  void fix(size_t key, const Value& value) { restrict(key, Domain({value})); }
  [[nodiscard]] const Domain& domain(size_t key) const { return domains_[key]; }

  // Asks for a point that breaks this rule, or lets one do so.
  void break_rule(size_t rule) { wanted_[rule] = Wanted::broken; }
  void waive_rule(size_t rule) { wanted_[rule] = Wanted::either; }

  // One more rule, for this solver alone.
  void require(const Expression& condition) { required_.emplace_back(last_key(condition.keys()), condition); }

  // Assigns the keys in order. `prefer` sees the values of those before. Gives up after a bounded search.
  std::optional<Point> solve(const std::function<Preference(size_t key, const Point& so_far)>& prefer) const;

 private:
  enum class Wanted : uint8_t { kept, broken, either };
  class Search;

  const Space& space_;
  std::vector<Domain> domains_;
  std::vector<Wanted> wanted_;
  std::vector<std::vector<size_t>> rules_ending_at_;     // By the last key that each reads.
  std::vector<std::pair<size_t, Expression>> required_;  // With the same.
};

}  // namespace tilefuzz
