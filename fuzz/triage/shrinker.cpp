#include "fuzz/triage/shrinker.h"

#include <algorithm>

#include "base/process.h"

namespace tilefuzz {
namespace {

// With few outputs, a wrong one is right by luck under some seeds.
constexpr int kSeeds = 4;

class Shrinker {
 public:
  Shrinker(const Space& space, Case& best, const Probe& probe) : space_(space), best_(best), probe_(probe) {}

  // The keys that cost no compile go first, and make every later run quick.
  void run() {
    if (probe_.compiles_slowly) reset_keys();
    for (bool progress = true; progress;) {
      progress = shrink_keys(false);
      progress |= shrink_running();
      progress |= shrink_keys(true);
    }
    for (size_t i = best_.faults.size(); i > 0 && best_.faults.size() > 1; --i) {
      attempt_change([&](Case& c) { c.faults.erase(c.faults.begin() + static_cast<ptrdiff_t>(i - 1)); });
    }
  }

  // Each is tried alone first. Those configs do not depend on each other's answers, and so can be compiled together.
  void reset_keys() {
    shrink_keys(false);
    std::vector<size_t> keys;
    std::vector<Case> alone;
    for (size_t key = 0; key < space_.keys().size(); ++key) {
      const Key& k = space_.keys()[key];
      const std::optional<Case> c = k.changes_code && k.is_free() ? reset(best_, key) : std::nullopt;
      if (!c || rank(*c) >= rank(best_)) continue;
      keys.push_back(key);
      alone.push_back(*c);
    }
    probe_.prefetch(alone);

    const Case start = best_;
    std::vector<size_t> needless;
    Case all = start;
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::vector<Case> shapes = with_shapes_to_match(space_, start, alone[i]);
      if (std::ranges::none_of(shapes, [&](const Case& c) { return attempt(c); })) continue;
      needless.push_back(keys[i]);
      all = reset(all, keys[i]).value_or(all);
    }
    best_ = start;
    if (attempt_step(all)) return;
    for (const size_t key : needless) attempt_step(reset(best_, key));
  }

  bool trade() {
    const Point point = space_.point_of(best_);
    for (size_t first = 0; first < point.size(); ++first) {
      for (size_t second = first + 1; second < point.size(); ++second) {
        const Key& a = space_.keys()[first];
        const Key& b = space_.keys()[second];
        if (a.problem_key != nullptr || b.problem_key != nullptr || a.is_derived || b.is_derived ||
            a.domain.describe() != b.domain.describe() ||
            a.domain.index_of(point[first]) <= a.domain.index_of(point[second])) {
          continue;
        }
        const std::optional<Case> lowered = step(space_, best_, first, point[second]);
        if (lowered && attempt_step(step(space_, *lowered, second, point[first]))) return true;
      }
    }
    return false;
  }

 private:
  // Cases are ordered by their keys' places in their domains, the first key foremost. That ends the search.
  [[nodiscard]] std::vector<int64_t> rank(const Case& c) const {
    const Point point = space_.point_of(c);
    std::vector<int64_t> ranks(point.size());
    for (size_t key = 0; key < point.size(); ++key) {
      if (!space_.keys()[key].is_derived) ranks[key] = space_.keys()[key].domain.index_of(point[key]);
    }
    return ranks;
  }

  [[nodiscard]] std::optional<Case> reset(const Case& c, size_t key) const {
    return step(space_, c, key, space_.keys()[key].domain.simplest());
  }

  bool attempt(Case candidate) {
    if (probe_.ask_with_seeds(candidate, kSeeds) != Answer::same) return false;
    best_ = std::move(candidate);
    return true;
  }

  template <class Change>
  bool attempt_change(const Change& change) {
    Case candidate = best_;
    change(candidate);
    return candidate != best_ && attempt(candidate);
  }

  bool attempt_step(const std::optional<Case>& stepped) {
    if (!stepped || rank(*stepped) >= rank(best_)) return false;
    return std::ranges::any_of(with_shapes_to_match(space_, best_, *stepped),
                               [&](const Case& c) { return attempt(c); });
  }

  bool shrink_running() {
    bool progress = attempt_change([](Case& c) { c.placement = Placement::guarded; });
    progress |= attempt_change([](Case& c) { c.runs = 1; });
    progress |= attempt_change([](Case& c) {
      c.inputs.encoding = Encoding::exact;
      c.inputs.digit = 0;
    });
    return progress;
  }

  // Most steps succeed, so the code for the next few is built meanwhile.
  void look_ahead(size_t key) const {
    std::optional<Case> c = best_;
    std::vector<Case> next;
    for (; c && key < space_.keys().size() && std::ssize(next) < std::max(2, available_cores() / 2); ++key) {
      const Key& k = space_.keys()[key];
      if (!k.changes_code || !k.is_free() || space_.point_of(*c)[key] == k.domain.simplest()) continue;
      c = step(space_, *c, key, k.domain.simplest());
      if (c) next.push_back(*c);
    }
    probe_.prefetch(next);
  }

  bool shrink_keys(bool changes_code) {
    bool progress = false;
    for (size_t key = 0; key < space_.keys().size(); ++key) {
      const Key& k = space_.keys()[key];
      if (k.changes_code != changes_code || !k.is_free()) continue;
      if (changes_code && !probe_.compiles_slowly) look_ahead(key);
      if (k.domain.is_list()) {
        progress |= shrink_list(key);
      } else {
        while (shrink_range(key)) progress = true;
      }
    }
    return progress;
  }

  // Where configs share a compile, all of a key's values cost little more than the first.
  void prefetch_steps(size_t key, std::span<const Value> values) const {
    const bool stays_in_family = space_.keys()[key].changes_code && !space_.family_keys().test(key);
    if (!space_.declaration().shares_compiles() || !stays_in_family) return;
    std::vector<Case> steps;
    for (const Value& value : values) {
      const std::optional<Case> c = step(space_, best_, key, value);
      if (c && rank(*c) < rank(best_)) steps.push_back(*c);
    }
    probe_.prefetch(steps);
  }

  bool shrink_list(size_t key) {
    const Value current = space_.point_of(best_)[key];
    // A config's words name variants. If the simplest passes and another fails, that one may have a bug of its own.
    const bool names_variants =
        space_.keys()[key].problem_key == nullptr && std::holds_alternative<std::string>(current);
    std::vector<Value> simpler = space_.keys()[key].domain.distinct();
    simpler.erase(std::ranges::find(simpler, current), simpler.end());
    if (!names_variants) prefetch_steps(key, simpler);
    for (const Value& value : simpler) {
      const std::optional<Case> stepped = step(space_, best_, key, value);
      if (attempt_step(stepped)) return true;
      if (stepped && names_variants) break;
    }
    return false;
  }

  // The smallest values, then those in the same relation to the tile, then a bisection.
  bool shrink_range(size_t key) {
    const Point point = space_.point_of(best_);
    const int64_t low = as_integer(space_.keys()[key].domain.simplest());
    const int64_t now = as_integer(point[key]);
    std::vector<int64_t> values{low, low + 1, low + 2};
    if (const std::optional<int64_t> tile = tile_along(space_, point, key)) {
      values.insert(values.end(), {now % *tile, *tile, *tile + 1, *tile + now % *tile,
                                   now / *tile / 2 * *tile + now % *tile, now - *tile});
    }
    for (int64_t less = (now - low) / 2; less > 0; less /= 2) values.push_back(now - less);

    std::vector<Case> tried;
    for (const int64_t value : values) {
      if (value < low || value >= now) continue;
      const std::optional<Case> stepped = step(space_, best_, key, value, Domain(low, now - 1));
      if (!stepped || std::ranges::find(tried, *stepped) != tried.end()) continue;
      if (attempt_step(stepped)) return true;
      tried.push_back(*stepped);
    }
    return false;
  }

  const Space& space_;
  Case& best_;
  const Probe& probe_;
};

}  // namespace

void shrink(const Space& space, Case& best, const Probe& probe) { Shrinker(space, best, probe).run(); }

void reset_keys(const Space& space, Case& best, const Probe& probe) { Shrinker(space, best, probe).reset_keys(); }

bool trade_values(const Space& space, Case& best, const Probe& probe) { return Shrinker(space, best, probe).trade(); }

}  // namespace tilefuzz
