// Legal cases next to a given one: one key is stepped, and those that depend on it are repaired.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/space/solver.h"
#include "harness/space/space.h"

namespace tilefuzz {

// `c` with `key` as near to `value` as `allowed` and the rules let it be. Other keys change only where they must.
std::optional<Case> step(const Space& space, const Case& c, size_t key, const Value& value, const Domain& allowed);
// To exactly that value.
std::optional<Case> step(const Space& space, const Case& c, size_t key, const Value& value);

// The legal case nearest to `wanted`, among those that `solver` allows. Rules that `c` breaks may stay broken.
std::optional<Case> repair(const Space& space, const Case& c, const Point& wanted, Solver solver);

// `moved`, and where that differs, also with its shape in the relations to its tile that `original` has, and with each
// huge operand reaching as far.
std::vector<Case> with_shapes_to_match(const Space& space, const Case& original, const Case& moved);

// The tile along the axis that a key is; nothing for a key that is not m, n or k.
std::optional<int64_t> tile_along(const Space& space, const Point& point, size_t key);

}  // namespace tilefuzz
