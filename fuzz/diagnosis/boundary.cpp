#include "fuzz/diagnosis/boundary.h"

#include <regex>

#include <nlohmann/json.hpp>
#include "fuzz/triage/extent.h"
#include "fuzz/triage/neighbours.h"

namespace tilefuzz {
namespace {

Conditions conditions_of(const Finding& finding) {
  Conditions all;
  for (const Trigger& trigger : finding.scope.measured.value_or(Measured{}).triggers)
    all.insert(all.end(), trigger.conditions.begin(), trigger.conditions.end());
  return all;
}

// The numbers in the conditions that read a key.
std::vector<int64_t> landmarks_of(const Space& space, const Conditions& conditions, size_t key) {
  static const std::regex number(R"(\b\d{1,18}\b)");
  std::vector<int64_t> landmarks;
  for (const std::string& condition : conditions) {
    if (!space.compile(condition).keys()[key]) continue;
    for (std::sregex_iterator match(condition.begin(), condition.end(), number); match != std::sregex_iterator();
         ++match)
      landmarks.push_back(std::stoll(match->str()));
  }
  return landmarks;
}

// The nearest first.
std::vector<Value> values_near(const Space& space, const Point& point, size_t key, std::vector<int64_t> landmarks) {
  const Domain& domain = space.keys()[key].domain;
  std::vector<Value> values = domain.distinct();
  if (!domain.is_list()) {
    const int64_t now = as_integer(point[key]);
    values = {now - 1, domain.simplest()};
    landmarks.push_back(tile_along(space, point, key).value_or(1));
    for (const int64_t mark : landmarks) {
      if (mark > 0) values.insert(values.end(), {mark, mark + 1, now / mark * mark, round_up(now, mark)});
    }
  }
  std::erase_if(values, [&](const Value& value) { return value == point[key] || !domain.contains(value); });
  const auto distance = [&](const Value& value) {
    return std::pair(std::abs(domain.index_of(value) - domain.index_of(point[key])), domain.index_of(value));
  };
  std::ranges::sort(values, {}, distance);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

// All that would have to be changed in the case's file. That leaves out a key that has its default, which may move.
Named<std::string> changes_in_file(const Space& space, const Case& from, const Case& c) {
  const Named<std::string> changed = changes_between(space, from, c);
  const Json before = StoredCase(from).json()["problem"];
  const Json after = StoredCase(c).json()["problem"];
  const Point point = space.point_of(c);
  Named<std::string> changes = changed;
  for (size_t key = 0; key < point.size(); ++key) {
    const std::string& name = space.keys()[key].name;
    const bool is_named = std::ranges::count(changed, name, &Named<std::string>::value_type::first) > 0;
    if (!is_named && after.contains(name) && !before.contains(name)) changes.emplace_back(name, to_string(point[key]));
  }
  return changes;
}

struct Neighbour {
  Case c;
  Finding::Edge edge;
};

// Those that change the fewest other keys come first, and of those the nearest.
std::vector<Neighbour> neighbours_of(const Space& space, const Case& from, size_t key, std::vector<int64_t> landmarks) {
  const Point point = space.point_of(from);
  const std::string& name = space.keys()[key].name;
  std::vector<Neighbour> neighbours;
  for (const Value& value : values_near(space, point, key, std::move(landmarks))) {
    const std::optional<Case> c = step(space, from, key, value);
    if (!c) continue;
    Named<std::string> with = changes_in_file(space, from, *c);
    std::erase_if(with, [&](const auto& change) { return change.first == name; });
    neighbours.push_back(
        {.c = *c,
         .edge = {.key = name, .fails = to_string(point[key]), .passes = to_string(value), .with = std::move(with)}});
  }
  std::ranges::stable_sort(neighbours, {}, [](const Neighbour& each) { return each.edge.with.size(); });
  return neighbours;
}

bool passes(Runner& runner, Case c, const Symptom& symptom) {
  for (int seeds = gives_wrong_values(symptom.kind) ? 4 : 1; seeds > 0; --seeds, ++c.inputs.seed) {
    const Result result = runner.run(c);
    const auto is_it = [&](const Symptom& hazard) { return hazard.is_like(symptom); };
    if (result.status != Status::passed || std::ranges::any_of(result.hazards, is_it)) return false;
  }
  return true;
}

}  // namespace

void find_boundary(Runner& runner, const Space& space, const Failure& failure, Finding& finding) {
  const Point point = space.point_of(failure.c);
  const Conditions conditions = conditions_of(finding);
  KeySet keys;
  for (const std::string& condition : conditions) keys |= space.compile(condition).keys();
  for (size_t key = 0; key < point.size(); ++key) {
    if (!space.keys()[key].is_free() || (!keys[key] && !tile_along(space, point, key))) continue;
    for (Neighbour& next : neighbours_of(space, failure.c, key, landmarks_of(space, conditions, key))) {
      // A key that the bug does not turn on would pass only for the sake of the others that change with it.
      if ((!keys[key] && !next.edge.with.empty()) || !passes(runner, next.c, failure.symptom)) continue;
      finding.boundary.push_back(std::move(next.edge));
      break;
    }
  }
}

}  // namespace tilefuzz
