#include "fuzz/triage/first_release_id.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/triage/neighbours.h"
#include "fuzz/triage/signature.h"

namespace tilefuzz {
namespace {

// Stored ids depend on every step of this.
class ConditionReader {
 public:
  ConditionReader(const Space& space, const Case& shrunk, const Probe& probe)
      : space_(space), shrunk_(shrunk), point_(space.point_of(shrunk)), probe_(probe) {}

  Conditions read() {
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
  // Nothing where the step would change an earlier key.
  [[nodiscard]] std::optional<Answer> answer_at(size_t key, const Value& value) const {
    constexpr int kSeeds = 12;
    const std::optional<Case> moved = step(space_, shrunk_, key, value);
    if (!moved) return std::nullopt;
    const Point point = space_.point_of(*moved);
    if (!std::equal(point.begin(), point.begin() + static_cast<ptrdiff_t>(key), point_.begin())) return std::nullopt;
    std::optional<Answer> first;
    for (Case& c : with_shapes_to_match(space_, shrunk_, *moved)) {
      const Answer answer = probe_.ask_with_seeds(c, kSeeds);
      if (answer == Answer::same) return answer;
      if (!first) first = answer == Answer::other ? answer : Answer::passed;
    }
    return first;
  }

  void add(size_t key, const std::string& rest) { conditions_.push_back(space_.keys()[key].name + " " + rest); }

  void examine_values(size_t key) {
    const Domain& domain = space_.keys()[key].domain;
    std::vector<Value> failing{point_[key]};
    std::vector<Value> passing;
    bool any_passes = false;
    for (const Value& value : domain.is_list() ? domain.distinct() : std::vector{domain.simplest()}) {
      const std::optional<Answer> answer = value != point_[key] ? answer_at(key, value) : std::nullopt;
      if (!answer) continue;
      if (answer == Answer::same && passing.empty() && point_[key] == domain.simplest()) return;
      (answer == Answer::same ? failing : passing).push_back(value);
      any_passes |= answer == Answer::passed;
    }
    if (!any_passes) return;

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
    const std::string unit = space_.has_name(tile_name) ? tile_name : std::to_string(tile);
    const int64_t size = as_integer(point_[key]);
    const auto passes_at = [&](int64_t value) { return answer_at(key, value) == Answer::passed; };
    if (size == 0 && passes_at(tile)) add(key, "== 0");
    if (size % tile != 0 && passes_at(round_up(size, tile))) add(key, "% " + unit + " != 0");
    if (size > tile && passes_at((size - 1) % tile + 1)) add(key, "> " + unit);
  }

  const Space& space_;
  const Case& shrunk_;
  Point point_;
  const Probe& probe_;
  Conditions conditions_;
};

}  // namespace

std::string first_release_id(const Space& space, Kind kind, const Case& shrunk, const Probe& probe) {
  return Signature{
      .target = space.declaration().name, .kind = kind, .conditions = ConditionReader(space, shrunk, probe).read()}
      .id();
}

}  // namespace tilefuzz
