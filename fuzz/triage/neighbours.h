// Legal cases next to a given one: one key is stepped, and those that depend on it are repaired.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/space/space.h"

namespace tilefuzz {

// What the shrinker and the signature need of a runner.
struct Oracle {
  // The case, perhaps under another seed, if it fails in the same way. `seeds` is how many to try.
  std::function<std::optional<Case>(const Case&, int seeds)> fails;
  // The case may be asked about soon.
  std::function<void(const Case&)> prefetch = [](const Case&) {};
  // Whether the case fails in another way. If so, it is no proof of where a bug stops.
  std::function<bool(const Case&)> fails_otherwise = [](const Case&) { return false; };
};

// `c` with `key` as near to `value` as `allowed` and the rules let it be. Other keys change only where they must.
std::optional<Case> step(const Space& space, const Case& c, size_t key, const Value& value, const Domain& allowed);
// To exactly that value.
std::optional<Case> step(const Space& space, const Case& c, size_t key, const Value& value);

// `moved`, and where that differs, also with its shape in the relations to its tile that `original` has, and with each
// huge operand reaching as far.
std::vector<Case> with_shapes_to_match(const Space& space, const Case& original, const Case& moved);

// The tile along the axis that a key is; nothing for a key that is not m, n or k.
std::optional<int64_t> tile_along(const Space& space, const Point& point, size_t key);

}  // namespace tilefuzz
