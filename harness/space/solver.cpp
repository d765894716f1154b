#include "harness/space/solver.h"

#include <algorithm>

#include "base/random.h"

namespace tilefuzz {
namespace {

// A key's values, the preferred one first.
class Candidates {
 public:
  Candidates(const Domain& domain, Preference prefer) : domain_(domain), prefer_(std::move(prefer)) {}

  std::optional<Value> next() {
    const int64_t step = step_++;
    if (domain_.is_list()) return step == 0 && domain_.contains(prefer_.value) ? prefer_.value : next_in_list();

    // Far enough to meet any alignment.
    constexpr int64_t kReach = 512;
    const int64_t centre = domain_.index_of(prefer_.value);
    for (int64_t i = step; i <= 2 * kReach; i = step_++) {
      const int64_t index = centre + (i % 2 == 1 ? (i + 1) / 2 : -i / 2);
      if (index >= 0 && index < domain_.size()) return domain_.at(index);
    }
    return std::nullopt;
  }

 private:
  std::optional<Value> next_in_list() {
    if (!others_) {
      others_ = domain_.distinct();
      std::erase(*others_, prefer_.value);
      std::ranges::reverse(*others_);
      if (prefer_.shuffle != 0) Random(prefer_.shuffle).shuffle(*others_);
    }
    if (others_->empty()) return std::nullopt;
    Value value = std::move(others_->back());
    others_->pop_back();
    return value;
  }

  const Domain& domain_;
  Preference prefer_;
  int64_t step_ = 0;
  std::optional<std::vector<Value>> others_;
};

}  // namespace

// Conflict-directed backjumping (Prosser, 1993): a dead end returns to the last key that had a part in it.
class Solver::Search {
 public:
  Search(const Solver& solver, const std::function<Preference(size_t, const Point&)>& prefer)
      : solver_(solver), prefer_(prefer) {
    for (const Domain& domain : solver.domains_) point.push_back(domain.simplest());
  }

  // Nothing once every key from `key` on is assigned; else the earlier keys that are to blame.
  std::optional<KeySet> assign(size_t key) {  // NOLINT(misc-no-recursion)
    if (key == point.size()) return std::nullopt;
    const Domain& domain = solver_.domains_[key];
    const Space& space = solver_.space_;
    const Key& k = space.keys()[key];
    Candidates candidates(
        domain, k.follows ? Preference{.value = point[space.index_of(k.problem_key->follows)]} : prefer_(key, point));
    KeySet blamed;
    // A range's neighbours are all much alike: if a few lead nowhere, the trouble lies earlier.
    int64_t retries = domain.is_list() ? domain.size() : std::min<int64_t>(kRangeRetries, domain.size());
    for (std::optional<Value> value = candidates.next(); value && retries > 0; value = candidates.next()) {
      if (--steps_left_ < 0) return KeySet();
      point[key] = std::move(*value);
      std::optional<KeySet> conflict = first_conflict(key);
      if (!conflict) {
        conflict = assign(key + 1);
        if (!conflict || !conflict->test(key)) return conflict;
        --retries;
      }
      blamed |= *conflict;
    }
    return blamed.reset(key);
  }

  Point point;

 private:
  static constexpr int64_t kRangeRetries = 33;

  std::optional<KeySet> first_conflict(size_t key) {
    for (const size_t index : solver_.rules_ending_at_[key]) {
      const Wanted wanted = solver_.wanted_[index];
      const Rule& rule = solver_.space_.rules()[index];
      if (wanted == Wanted::either || solver_.space_.holds(rule, point) == (wanted == Wanted::kept)) continue;
      return rule.expression.keys();
    }
    return std::nullopt;
  }

  const Solver& solver_;
  const std::function<Preference(size_t, const Point&)>& prefer_;
  int64_t steps_left_ = 20'000;
};

Solver::Solver(const Space& space)
    : space_(space), wanted_(space.rules().size()), rules_ending_at_(space.keys().size()) {
  for (const Key& key : space.keys()) domains_.push_back(key.domain);
  for (size_t i = 0; i < space.rules().size(); ++i) {
    rules_ending_at_[last_key(space.rules()[i].expression.keys())].push_back(i);
  }
}

std::optional<Point> Solver::solve(const std::function<Preference(size_t, const Point&)>& prefer) const {
  if (std::ranges::any_of(domains_, &Domain::empty)) return std::nullopt;
  Search search(*this, prefer);
  if (search.assign(0)) return std::nullopt;
  return std::move(search.point);
}

}  // namespace tilefuzz
