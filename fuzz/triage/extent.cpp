#include "fuzz/triage/extent.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.h"
#include "fuzz/triage/neighbours.h"

namespace tilefuzz {

Extent::Extent(const Space& space, const Measured& measured) : space_(&space) {
  for (const Trigger& trigger : measured.triggers) {
    Part& part = parts_.emplace_back(Part{.spares_exact_inputs = trigger.spares_exact_inputs});
    for (const std::string& condition : trigger.conditions) part.conditions.push_back(space.compile(condition));
  }
  for (size_t key = 0; key < space.keys().size() && !measured.within.empty(); ++key) {
    const Key& k = space.keys()[key];
    const auto stored = std::ranges::find(measured.within, k.name, &Named<std::string>::value_type::first);
    // A key that the target has gained since was measured, if at all, at its simplest value.
    if (k.is_free())
      within_.emplace_back(
          key, stored != measured.within.end() ? Domain::parse(stored->second) : Domain({k.domain.simplest()}));
  }
}

bool Extent::covers(const Case& c) const {
  const Point point = space_->point_of(c);
  const auto holds = [&](const Expression& condition) {
    try {
      return condition.holds(point);
    } catch (const BadInput&) {
      return false;  // It divides by what is zero in this config.
    }
  };
  const auto meets = [&](const Part& part) {
    const bool is_spared = part.spares_exact_inputs && c.inputs.encoding == Encoding::exact;
    return !is_spared && std::ranges::all_of(part.conditions, holds);
  };
  return std::ranges::any_of(parts_, meets) &&
         std::ranges::all_of(within_, [&](const auto& each) { return each.second.contains(point[each.first]); });
}

Named<std::string> values_of_keys(const Space& space) {
  Named<std::string> values;
  for (const Key& key : space.keys()) {
    if (key.is_free()) values.emplace_back(key.name, key.domain.text());
  }
  return values;
}

Named<std::string> changes_between(const Space& space, const Case& from, const Case& c) {
  const Point before = space.point_of(from);
  const Point after = space.point_of(c);
  Named<std::string> changes;
  for (size_t key = 0; key < before.size(); ++key) {
    if (space.keys()[key].is_free() && before[key] != after[key])
      changes.emplace_back(space.keys()[key].name, to_string(after[key]));
  }
  return changes;
}

std::optional<Case> with_changes(const Space& space, const Case& c, const Named<std::string>& changes) {
  Point wanted = space.point_of(c);
  for (const auto& [name, text] : changes) {
    const std::optional<size_t> key = space.find_key(name);
    if (!key || !space.keys()[*key].domain.contains(parse_value(text))) return std::nullopt;
    wanted[*key] = parse_value(text);
  }
  Solver solver(space);
  for (size_t key = 0; key < wanted.size(); ++key) {
    if (space.keys()[key].is_free()) solver.fix(key, wanted[key]);
  }
  return repair(space, c, wanted, solver);
}

}  // namespace tilefuzz
