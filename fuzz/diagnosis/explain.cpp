#include "fuzz/diagnosis/explain.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/process.h"
#include "fuzz/diagnosis/rule.h"
#include "harness/model/evidence.h"
#include "harness/run/output_map.h"
#include "harness/run/probes.h"
#include "harness/run/recording.h"

namespace tilefuzz {
namespace {

bool gives_wrong_values(const Result& result) {
  return result.failed() &&
         (result.kind == Kind::mismatch || result.kind == Kind::unwritten || result.kind == Kind::uninitialized);
}

// The nearest first.
std::vector<Value> values_near(const Space& space, const Point& point, size_t key) {
  const Domain& domain = space.keys()[key].domain;
  std::vector<Value> values = domain.distinct();
  if (!domain.is_list()) {
    const int64_t now = as_integer(point[key]);
    const int64_t tile = tile_along(space, point, key).value_or(1);
    values = {now - 1, now / tile * tile, round_up(now, tile), tile, domain.simplest()};
  }
  std::erase_if(values, [&](const Value& value) { return value == point[key] || !domain.contains(value); });
  std::ranges::stable_sort(
      values, {}, [&](const Value& value) { return std::abs(domain.index_of(value) - domain.index_of(point[key])); });
  return values;
}

bool has_condition_on(const Finding& finding, const std::string& key) {
  const auto is_on_key = [&](const std::string& expression) { return Condition::parse(expression).key == key; };
  return finding.signature && std::ranges::any_of(finding.signature->conditions, is_on_key);
}

// The signature has shown that the other keys make no difference.
void find_boundary(const Space& space, const Oracle& oracle, const Case& shrunk, Finding& finding) {
  const Point point = space.point_of(shrunk);
  for (size_t key = 0; key < point.size(); ++key) {
    if (!has_condition_on(finding, space.keys()[key].name) && !tile_along(space, point, key)) continue;
    for (const Value& value : values_near(space, point, key)) {
      const std::optional<Case> c = step(space, shrunk, key, value);
      if (!c || oracle.fails(*c, 4) || oracle.fails_otherwise(*c)) continue;
      finding.boundary.push_back(
          {.key = space.keys()[key].name, .fails = to_string(point[key]), .passes = to_string(value)});
      break;
    }
  }
}

// A shrunk case is too small to tell one formula from another. This one has `tiles` tiles on each axis, and where an
// axis has its bit in `rests`, part of one more. A size that the finding needs is kept.
std::optional<Case> enlarge(const Space& space, Case c, int64_t tiles, unsigned rests) {
  constexpr int64_t kLongest = 512;
  constexpr int64_t kMostOutputs = 1 << 17;
  for (const char* axis : {"m", "n", "k"}) {
    const size_t key = space.index_of(axis);
    const Point point = space.point_of(c);
    const int64_t tile = tile_along(space, point, key).value_or(1);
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

ProbeCase probe_case_of(Runner& runner, const Case& c) {
  return {
      .problem = c.problem,
      .measure = [&runner, c](const Operands& x,
                              std::optional<double> prefill) { return measure(runner, c, x, prefill); },
      .room = std::min(c.inputs.sizing.room_in(c.problem.d.type), power_of_two(c.inputs.sizing.accumulator_bits) - 1)};
}

std::string shape_of(const Case& c) { return fmt::format("{} x {} x {}", c.problem.m, c.problem.n, c.problem.k); }

// A failing case of a telling size, and another of a different size.
std::pair<Case, Case> choose_probe_cases(Runner& runner, const Case& shrunk) {
  for (const int64_t tiles : {3, 1}) {
    for (const unsigned rests : {0, 4, 1, 2, 7}) {
      const std::optional<Case> c = enlarge(runner.space(), shrunk, tiles, rests);
      if (!c || !gives_wrong_values(runner.run(*c))) continue;
      for (const int64_t others : {tiles + 1, tiles - 1}) {
        const std::optional<Case> fresh = enlarge(runner.space(), shrunk, others, rests);
        if (fresh && others > 0 && gives_wrong_values(runner.run(*fresh))) return {*c, *fresh};
      }
      return {*c, *c};
    }
  }
  return {shrunk, shrunk};
}

void diagnose(Runner& runner, const Case& shrunk, Finding& finding, Json& outputs) {
  constexpr int64_t kMostOutputs = 1 << 18;
  const auto [seen, fresh] = choose_probe_cases(runner, shrunk);
  if (seen.problem.outputs() > kMostOutputs) return;
  outputs = map_outputs(runner, seen, OutputDetail::excerpt);
  const Geometry g = runner.space().geometry_at(runner.space().point_of(seen));
  const Diagnosis diagnosis =
      find_rule(probe_case_of(runner, seen), probe_case_of(runner, fresh), {1, g.tile_m, g.tile_n, g.tile_k});
  finding.diagnosis = {.rule = diagnosis.sentences,
                       .table = diagnosis.table,
                       .fitted_on = shape_of(seen),
                       .checked_on = shape_of(fresh)};
}

}  // namespace

void explain(Runner& runner, const Oracle& oracle, const Failure& failure, Finding& finding, const fs::path& out) {
  Json recording;
  Json outputs;
  try {
    // Even when time is up, a reproducer is worth a moment more.
    const Clock::time_point soon = Clock::now() + std::chrono::seconds(1);
    const Cancel cancel = runner.cancel();
    runner.set_cancel([cancel, soon] { return cancel && cancel() && Clock::now() > soon; });
    recording = record(runner, failure.c, finding.kind);
    runner.set_cancel(cancel);
    if (finding.shrunk && finding.kind != Kind::hang) find_boundary(runner.space(), oracle, failure.c, finding);
    if (gives_wrong_values(failure.result)) diagnose(runner, failure.c, finding, outputs);
  } catch (const CaseEnded& ended) {
    finding.diagnosis = {.unfinished = "A probe did not run to its end: " + ended.result.reason};
  } catch (const Cancelled&) {
    finding.diagnosis = {.unfinished = "Time ran out before a diagnosis: `tilefuzz minimize` goes on from here."};
  }
  save_evidence(recording, outputs, finding, out);
}

}  // namespace tilefuzz
