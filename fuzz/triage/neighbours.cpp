#include "fuzz/triage/neighbours.h"

#include <algorithm>

#include "harness/model/size_limits.h"
#include "harness/space/solver.h"

namespace tilefuzz {
namespace {

Solver restricted(const Space& space, size_t key, const Domain& allowed) {
  Solver solver(space);
  solver.restrict(key, space.keys()[key].domain.intersect(allowed));
  return solver;
}

// The same number of whole tiles, and a rest that is as near to either end of the tile.
int64_t same_relation(int64_t size, int64_t old_tile, int64_t new_tile) {
  const int64_t rest = size % old_tile;
  int64_t new_rest = std::min(ceil_div(rest * new_tile, old_tile), new_tile - 1);
  if (rest <= 1) new_rest = rest;
  if (rest == old_tile - 1) new_rest = new_tile - 1;
  return size / old_tile * new_tile + new_rest;
}

// A huge pad matters for how far from the first line it puts the last.
void keep_reach(const Space& space, const Problem& before, const Problem& after, Point& wanted) {
  const std::array<Footprint, 4> old_footprints = footprints_of(before);
  const std::array<Footprint, 4> new_footprints = footprints_of(after);
  for (size_t operand = 0; operand < old_footprints.size(); ++operand) {
    const Footprint& was = old_footprints[operand];
    const Footprint& now = new_footprints[operand];
    const int64_t pad = was.storage->pad;
    if (was.storage->held_pad() == pad || now.storage->pad != pad || was.lines < 2 || now.lines < 2) continue;
    const int64_t reach = (was.lines - 1) * (was.length + pad) * format_of(was.storage->type).bits;
    const int64_t leading = ceil_div(reach, (now.lines - 1) * format_of(now.storage->type).bits);
    wanted[space.index_of(std::string(1, "abcd"[operand]) + "_pad")] = leading - now.length;
  }
}

}  // namespace

std::optional<Case> repair(const Space& space, const Case& c, const Point& wanted, Solver solver) {
  const Point before = space.point_of(c);
  for (size_t rule = 0; rule < space.rules().size(); ++rule) {
    if (!space.holds(space.rules()[rule], before)) solver.waive_rule(rule);
  }
  const std::optional<Point> point =
      solver.solve([&](size_t i, const Point&) { return Preference{.value = wanted[i]}; });
  if (!point) return std::nullopt;
  Case moved = space.moved_to(c, *point);
  return check_size(moved).empty() ? std::optional(std::move(moved)) : std::nullopt;
}

std::optional<Case> step(const Space& space, const Case& c, size_t key, const Value& value, const Domain& allowed) {
  Point wanted = space.point_of(c);
  wanted[key] = value;
  return repair(space, c, wanted, restricted(space, key, allowed));
}

std::optional<Case> step(const Space& space, const Case& c, size_t key, const Value& value) {
  return step(space, c, key, value, Domain({value}));
}

std::vector<Case> with_shapes_to_match(const Space& space, const Case& original, const Case& moved) {
  const Point before = space.point_of(original);
  const Point after = space.point_of(moved);
  Point wanted = after;
  for (size_t key = 0; key < wanted.size(); ++key) {
    const std::optional<int64_t> old_tile = tile_along(space, before, key);
    const std::optional<int64_t> new_tile = tile_along(space, after, key);
    if (old_tile && new_tile && old_tile != new_tile)
      wanted[key] = same_relation(as_integer(before[key]), *old_tile, *new_tile);
  }
  keep_reach(space, original.problem, space.moved_to(moved, wanted).problem, wanted);
  std::vector<Case> cases{moved};
  if (wanted == after) return cases;
  const std::optional<Case> matched = repair(space, moved, wanted, restricted(space, 0, Domain({after[0]})));
  if (matched && matched->config == moved.config) cases.push_back(*matched);
  return cases;
}

std::optional<int64_t> tile_along(const Space& space, const Point& point, size_t key) {
  const std::string& name = space.keys()[key].name;
  if (name != "m" && name != "n" && name != "k") return std::nullopt;
  const Geometry g = space.geometry_at(point);
  if (name == "k") return g.tile_k;
  return name == "m" ? g.tile_m : g.tile_n;
}

}  // namespace tilefuzz
