#include "harness/space/solver.h"

#include <algorithm>

#include <numeric>
#include <set>
#include "base/errors.h"
#include "base/random.h"
#include "reference/problem/problem.h"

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
    const Preference wanted =
        k.follows ? Preference{.value = point[space.index_of(k.problem_key->follows)]} : prefer_(key, point);
    Candidates candidates(domain, wanted);
    KeySet blamed;
    // A range's neighbours are all much alike: if a few lead nowhere, the trouble lies earlier.
    int64_t retries = domain.is_list() ? domain.size() : std::min<int64_t>(kRangeRetries, domain.size());
    std::optional<std::vector<int64_t>> far;
    for (;;) {
      std::optional<Value> value = retries > 0 && !far ? candidates.next() : std::nullopt;
      if (!value && !far) far = far_values(key, wanted.value);
      if (!value && far->empty()) return blamed.reset(key);
      if (!value) {
        value = far->back();
        far->pop_back();
      }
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
  }

  Point point;

 private:
  static constexpr int64_t kRangeRetries = 33;

  // The numbers in the rules that read a key, as they are at this point.
  [[nodiscard]] std::set<int64_t> landmarks_for(size_t key) const {
    std::set<int64_t> numbers;
    const auto add = [&](const Expression& rule) {
      if (!rule.keys().test(key)) return;
      for (const Expression& landmark : rule.landmarks()) {
        try {
          const Value value = landmark.evaluate(point);
          if (Domain(1, INT32_MAX).contains(value)) numbers.insert(as_integer(value));
        } catch (const BadInput&) {
          continue;  // It reads a key that has no value yet.
        }
      }
    };
    for (const Rule& rule : solver_.space_.rules()) add(rule.expression);
    for (const auto& required : solver_.required_) add(required.second);
    return numbers;
  }

  // For a rule such as k % 7168 == 0 or k > 5000, which no neighbour of the preferred value meets. The nearest is last.
  [[nodiscard]] std::vector<int64_t> far_values(size_t key, const Value& preferred) const {
    const Domain& domain = solver_.domains_[key];
    if (domain.is_list()) return {};
    const int64_t centre = as_integer(domain.at(domain.index_of(preferred)));
    const std::set<int64_t> numbers = landmarks_for(key);
    std::set<int64_t> values;
    for (const int64_t large : std::ranges::subrange(numbers.upper_bound(kRangeRetries), numbers.end())) {
      const int64_t below = centre / large * large;
      values.insert({large - 1, large, large + 1, below, below + large});
      for (const int64_t other : numbers)
        values.insert({below + other % large, round_up(large + 1, other), std::lcm(large, other)});
    }
    std::vector<int64_t> legal;
    std::ranges::copy_if(values, std::back_inserter(legal), [&](int64_t value) { return domain.contains(value); });
    std::ranges::stable_sort(legal, std::greater{}, [&](int64_t value) { return std::abs(value - centre); });
    return legal;
  }

  std::optional<KeySet> first_conflict(size_t key) {
    for (const auto& [last, condition] : solver_.required_) {
      if (last == key && !condition.holds(point)) return condition.keys();
    }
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
