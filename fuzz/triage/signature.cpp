#include "fuzz/triage/signature.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace tilefuzz {
namespace {

// A condition that is there by luck would split one bug into two findings, so a pass must hold under many seeds.
constexpr int kSeeds = 12;

class ConditionFinder {
 public:
  ConditionFinder(const Space& space, const Case& shrunk, const Oracle& oracle)
      : space_(space), shrunk_(shrunk), point_(space.point_of(shrunk)), oracle_(oracle) {}

  std::vector<Condition> find() {
    for (size_t key = 0; key < point_.size(); ++key) {
      if (!space_.keys()[key].changes_code) continue;
      const std::vector<Alternative> others = alternatives(key);
      if (!others.empty()) oracle_.prefetch(others.front().c);
    }
    for (size_t key = 0; key < point_.size(); ++key) {
      if (const std::optional<int64_t> tile = tile_along(space_, point_, key)) {
        examine_axis(key, *tile);
      } else if (!space_.keys()[key].follows) {
        examine_values(key);
      }
    }
    return conditions_;
  }

 private:
  struct Alternative {
    Value value;
    Case c;
  };

  // What a step does to an earlier key is that key's condition, not this one's.
  [[nodiscard]] std::optional<Case> step_alone(size_t key, const Value& value) const {
    std::optional<Case> c = step(space_, shrunk_, key, value);
    if (!c) return std::nullopt;
    const Point point = space_.point_of(*c);
    return std::equal(point.begin(), point.begin() + static_cast<ptrdiff_t>(key), point_.begin()) ? c : std::nullopt;
  }

  [[nodiscard]] std::vector<Alternative> alternatives(size_t key) const {
    const Domain& domain = space_.keys()[key].domain;
    std::vector<Alternative> others;
    for (const Value& value : domain.is_list() ? domain.distinct() : std::vector{domain.simplest()}) {
      if (value == point_[key]) continue;
      if (std::optional<Case> c = step_alone(key, value)) others.push_back({.value = value, .c = std::move(*c)});
    }
    return others;
  }

  [[nodiscard]] bool fails(const Case& c) const {
    return std::ranges::any_of(with_shapes_to_match(space_, shrunk_, c),
                               [&](const Case& each) { return oracle_.fails(each, kSeeds).has_value(); });
  }

  void add(size_t key, const std::string& rest) {
    conditions_.push_back({space_.keys()[key].name, space_.keys()[key].name + " " + rest});
  }

  void examine_values(size_t key) {
    const Domain& domain = space_.keys()[key].domain;
    const std::vector<Alternative> others = alternatives(key);
    // The shrinker has not tried leaving a key's simplest value. One other is enough to tell whether it matters.
    if (others.empty() || (point_[key] == domain.simplest() && fails(others.front().c))) return;

    for (const Alternative& other : others) oracle_.prefetch(other.c);
    std::vector<Value> failing{point_[key]};
    std::vector<Value> passing;
    for (const Alternative& other : others) (fails(other.c) ? failing : passing).push_back(other.value);
    // Where each of them meets some other bug, this one's identity must not depend on that.
    const auto passes = [&](const Alternative& other) {
      return std::ranges::count(passing, other.value) > 0 && !oracle_.fails_otherwise(other.c);
    };
    if (std::ranges::none_of(others, passes)) return;

    std::ranges::sort(failing);
    std::ranges::sort(passing);
    const bool counts =
        std::ranges::all_of(domain.list(), [](const Value& v) { return std::holds_alternative<int64_t>(v); });
    if (counts && passing.back() < failing.front() && (failing.size() > 1 || !domain.is_list())) {
      add(key, "> " + to_string(passing.back()));
    } else if (failing.size() == 1) {
      add(key, "== " + quote(failing.front()));
    } else if (passing.size() == 1) {
      add(key, "!= " + quote(passing.front()));
    } else {
      std::vector<std::string> words(failing.size());
      std::ranges::transform(failing, words.begin(), quote);
      add(key, fmt::format("in ({})", fmt::join(words, ", ")));
    }
  }

  void examine_axis(size_t key, int64_t tile) {
    const std::string tile_name = "tile_" + space_.keys()[key].name;
    const std::string unit = space_.lookup(tile_name, point_) ? tile_name : std::to_string(tile);
    const int64_t size = as_integer(point_[key]);
    const auto passes_at = [&](int64_t value) {
      const std::optional<Case> c = step_alone(key, value);
      return c && !fails(*c) && !oracle_.fails_otherwise(*c);
    };
    if (size == 0 && passes_at(tile)) add(key, "== 0");
    if (size % tile != 0 && passes_at(round_up(size, tile))) add(key, "% " + unit + " != 0");
    if (size > tile && passes_at((size - 1) % tile + 1)) add(key, "> " + unit);
  }

  const Space& space_;
  const Case& shrunk_;
  Point point_;
  const Oracle& oracle_;
  std::vector<Condition> conditions_;
};

}  // namespace

Conditions Signature::expressions() const {
  Conditions texts(conditions.size());
  std::ranges::transform(conditions, texts.begin(), &Condition::expression);
  return texts;
}

std::string Signature::id() const {
  Conditions sorted = expressions();
  std::ranges::sort(sorted);
  return hash_of(fmt::format("{}|{}|{}|{}", kSignatureVersion, target, name_of(kind), fmt::join(sorted, "|")))
      .substr(0, kIdDigits);
}

std::string Signature::title() const {
  std::string where = conditions.empty() ? "" : " where " + join_words(expressions());
  std::erase(where, '\'');
  return fmt::format("{} in {}{}", name_of(kind), target, where);
}

std::vector<Condition> find_conditions(const Space& space, const Case& shrunk, const Oracle& oracle) {
  return ConditionFinder(space, shrunk, oracle).find();
}

bool meets(const Space& space, const Case& c, const Condition& condition) {
  return space.compile(condition.expression).holds(space.point_of(c));
}

std::optional<Case> without(const Space& space, const Case& c, const Condition& condition) {
  const size_t key = space.index_of(condition.key);
  const Domain& domain = space.keys()[key].domain;
  const Point point = space.point_of(c);
  std::vector<Value> values = domain.is_list() ? domain.distinct() : std::vector{domain.simplest()};
  if (const std::optional<int64_t> tile = tile_along(space, point, key)) {
    const int64_t size = std::max<int64_t>(as_integer(point[key]), 1);
    values = {round_up(size, *tile), (size - 1) % *tile + 1, *tile};
  }
  for (const Value& value : values) {
    std::optional<Case> stepped = step(space, c, key, value);
    if (stepped && !meets(space, *stepped, condition)) return stepped;
  }
  return std::nullopt;
}

}  // namespace tilefuzz
