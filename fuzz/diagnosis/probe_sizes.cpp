#include "fuzz/diagnosis/probe_sizes.h"

#include "fuzz/triage/neighbours.h"

namespace tilefuzz {
namespace {

// A shrunk case is too small to tell one formula from another. This one has `tiles` tiles on each axis, and where an
// axis has its bit in `rests`, part of one more. A size that the finding needs is kept.
std::optional<Case> enlarge(const Space& space, Case c, int64_t longest_tile, int64_t tiles, unsigned rests) {
  constexpr int64_t kLongest = 512;
  constexpr int64_t kMostOutputs = 1 << 17;
  for (const char* axis : {"m", "n", "k"}) {
    const size_t key = space.index_of(axis);
    const Point point = space.point_of(c);
    int64_t tile = std::min(tile_along(space, point, key).value_or(1), longest_tile);
    // With two blocks, the zero point before is also the first.
    if (axis[0] == 'k' && c.problem.b_decoding.zero != Zero::none && tiles > 1)
      tile = std::max(tile, c.problem.b_scale.granularity.k);
    const int64_t now = as_integer(point[key]);
    const int64_t rest = rests % 2 == 0 ? 0 : now > tile && now % tile != 0 ? now % tile : tile / 2 + 1;
    const int64_t wanted = std::max(std::min(tiles, std::max<int64_t>(kLongest / tile, 1)), now / tile) * tile + rest;
    c = step(space, c, key, wanted, Domain(now, std::max(wanted + tile, now))).value_or(c);
    rests /= 2;
  }
  c.inputs.encoding = Encoding::exact;
  c.inputs.digit = 0;
  c.runs = 1;
  return c.problem.outputs() <= kMostOutputs ? std::optional(c) : std::nullopt;
}

// A diagnosis takes about a thousand runs. Work is counted, and not seconds, so that it always comes out alike.
bool is_quick(Runner& runner, const Case& c) {
  constexpr int64_t kMostInstructions = 1'000'000;
  constexpr int64_t kMostProductsOnCpu = 1 << 22;
  if (c.arch == "cpu") return c.problem.outputs() * c.problem.k <= kMostProductsOnCpu;
  if (!runner.emulates_gpu()) return true;
  try {
    Trial trial = runner.prepare(c);
    trial.job().options.schedule.instruction_budget = kMostInstructions;
    const Result result = runner.execute(trial.job()).result;
    return !result.failed() || result.kind != Kind::hang;
  } catch (const CaseEnded&) {
    return false;
  }
}

bool fails(Runner& runner, const Case& c) { return std::ranges::any_of(runner.run(c).symptoms, shows_in_outputs); }

std::optional<std::pair<Case, Case>> enlarge_by_tiles(Runner& runner, const Case& shrunk, int64_t longest_tile,
                                                      int64_t tiles) {
  for (const unsigned rests : {0, 4, 1, 2, 7}) {
    const std::optional<Case> c = enlarge(runner.space(), shrunk, longest_tile, tiles, rests);
    if (!c || !is_quick(runner, *c) || !fails(runner, *c)) continue;
    for (const int64_t others : {tiles + 1, tiles - 1}) {
      const std::optional<Case> fresh = enlarge(runner.space(), shrunk, longest_tile, others, rests);
      if (fresh && others > 0 && fails(runner, *fresh)) return std::pair(*c, *fresh);
    }
    return std::pair(*c, *c);
  }
  return std::nullopt;
}

}  // namespace

// A store to D's padding has no site: it is seen only afterwards.
bool shows_in_outputs(const Symptom& symptom) {
  return gives_wrong_values(symptom.kind) || (symptom.kind == Kind::out_of_bounds && symptom.site.empty());
}

std::pair<Case, Case> choose_probe_cases(Runner& runner, const Case& shrunk) {
  for (const int64_t longest_tile : {INT32_MAX, 16}) {
    for (const int64_t tiles : {3, 1}) {
      if (const auto cases = enlarge_by_tiles(runner, shrunk, longest_tile, tiles)) return *cases;
    }
  }
  return {shrunk, shrunk};
}

}  // namespace tilefuzz
