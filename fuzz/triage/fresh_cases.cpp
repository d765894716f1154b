#include "fuzz/triage/fresh_cases.h"

#include <algorithm>
#include <bit>

#include "base/errors.h"
#include "fuzz/triage/neighbours.h"

namespace tilefuzz {

std::optional<Case> FreshCases::draw(size_t base, const Side& side) {
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::optional<Case> c = solve(base, draw_point(base), side);
    if (c && is_affordable(base, *c)) return c;
  }
  return std::nullopt;
}

std::optional<Case> FreshCases::nearest(size_t base, const Side& side) {
  std::optional<Case> c = solve(base, evidence_[base].point, side);
  return c && is_affordable(base, *c) ? c : std::nullopt;
}

std::optional<Case> FreshCases::between(size_t base, const Side& side, size_t quantity, int64_t low, int64_t high) {
  const Quantity& measure = evidence_.quantities()[quantity];
  Point wanted = random_.one_in(3) ? evidence_[base].point : draw_point(base);
  slide(wanted, measure, low + (high - low) / 2);
  std::optional<Case> c = solve(base, wanted, side);
  if (!c) return std::nullopt;
  const int64_t value = measure.at(space_.point_of(*c));
  return value > low && value < high && is_affordable(base, *c) ? c : std::nullopt;
}

// Small, of any magnitude, or beside a multiple of what kernels divide by.
Value FreshCases::draw_size(const Point& point, size_t key) {
  const int64_t now = as_integer(point[key]);
  const std::optional<int64_t> tile = tile_along(space_, point, key);
  if (random_.one_in(4)) return now;
  if (!tile)
    return random_.one_in(2) ? as_integer(space_.keys()[key].domain.simplest())
                             : random_.between(0, random_.one_in(4) ? 32 : 5);
  if (random_.one_in(4)) return random_.between(1, 8);
  const int64_t reach = std::max(8 * *tile, 2 * now);
  const int64_t size = random_.between(1, std::max<int64_t>(reach >> random_.below(5), 1));
  if (random_.one_in(2)) return size;
  return round_up(size, random_.pick(std::array<int64_t, 4>{8, 16, 32, *tile})) + random_.pick(std::array{0, 0, 1, -1});
}

Point FreshCases::draw_point(size_t base) {
  const bool draws_build = builds_left_ > 0 && random_.one_in(4);
  Point point = evidence_[base].point;
  for (size_t key = 0; key < point.size(); ++key) {
    const Key& k = space_.keys()[key];
    if (k.domain.size() < 2 || (k.changes_code && !draws_build)) continue;
    if (!k.domain.is_list()) {
      point[key] = draw_size(point, key);
    } else if (random_.one_in(2)) {
      point[key] = random_.pick(k.domain.list());
    }
  }
  return point;
}

// Moves one of the sizes that the quantity grows with, to where it first reaches the goal.
void FreshCases::slide(Point& point, const Quantity& quantity, int64_t goal) {
  std::vector<size_t> keys;
  for (size_t key = 0; key < point.size(); ++key) {
    const Domain& domain = space_.keys()[key].domain;
    if (quantity.expression.keys().test(key) && !domain.is_list() && domain.size() > 1) keys.push_back(key);
  }
  if (keys.empty()) return;
  const size_t key = random_.pick(keys);
  const Domain& domain = space_.keys()[key].domain;
  int64_t low = 0;
  int64_t high = domain.size() - 1;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    point[key] = domain.at(middle);
    if (quantity.at(point) < goal) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  point[key] = domain.at(low);
}

// The solver looks only near what is wanted, so that is first brought to the right side of each threshold.
std::optional<Case> FreshCases::solve(size_t base, Point wanted, const Side& side) {
  Solver solver(space_);
  const auto require = [&](const Condition& condition, bool holds) {
    const Quantity& quantity = evidence_.quantities()[condition.quantity];
    const std::string text = condition.text(quantity);
    solver.require(space_.compile(holds ? text : "not (" + text + ")"));
    if (condition.holds(quantity.at(wanted)) == holds) return;
    if (condition.form == Condition::Form::equal && holds) slide(wanted, quantity, condition.value);
    if (!condition.is_threshold()) return;
    const bool goes_up = (condition.form == Condition::Form::above) == holds;
    const int64_t margin = random_.one_in(2) ? 0 : random_.below(condition.value / 2 + 2);
    slide(wanted, quantity, goes_up ? condition.value + 1 + margin : condition.value - margin);
  };
  try {
    for (const Condition& condition : side.met) require(condition, true);
    if (side.broken) require(*side.broken, false);
    return repair(space_, evidence_[base].c, wanted, solver);
  } catch (const BadInput&) {
    return std::nullopt;  // A condition divides by what is zero in some config.
  }
}

bool FreshCases::is_affordable(size_t base, const Case& c) {
  const double limit = std::max(effort_.most_products, 3 * effort_.cost_of(evidence_[0].c.problem));
  if (evidence_.has(c) || effort_.cost_of(c.problem) > std::max(limit, effort_.cost_of(evidence_[base].c.problem)))
    return false;
  return evidence_.has_build_of(c) || builds_left_-- > 0;
}

}  // namespace tilefuzz
