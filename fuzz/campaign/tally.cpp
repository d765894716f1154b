#include "fuzz/campaign/tally.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "fuzz/campaign/merge_rules.h"
#include "fuzz/search/relations.h"

namespace tilefuzz {
namespace {

// A library may word every refusal differently.
void add_reason(Tally::Counts& counts, const std::string& reason, int64_t count) {
  constexpr size_t kMostReasons = 200;
  counts[counts.size() < kMostReasons || counts.contains(reason) ? reason : "other reasons"] += count;
}

// A target that builds for each case may have several builds under one key.
void add_build(Inspection& into, const Inspection& code) {
  into.has_code |= code.has_code;
  into.holds_instruction |= code.holds_instruction;
  into.scratch_bytes = std::max(into.scratch_bytes, code.scratch_bytes);
}

int64_t total(const Tally::Counts& counts) {
  int64_t sum = 0;
  for (const auto& entry : counts) sum += entry.second;
  return sum;
}

Named<int64_t> as_list(const Tally::Counts& counts) { return {counts.begin(), counts.end()}; }

CodeSummary summarise_code(const std::map<std::string, Inspection>& build_keys) {
  constexpr size_t kHashDigits = 10;
  CodeSummary summary{.was_inspected = false};
  for (const auto& [key, code] : build_keys) {
    const bool uses_scratch = code.scratch_bytes > 0;
    summary.builds.push_back({.hash = hash_of(key).substr(0, kHashDigits),
                              .holds_instruction = code.holds_instruction,
                              .uses_scratch = uses_scratch});
    summary.was_inspected |= code.has_code;
    summary.instruction_found += code.holds_instruction ? 1 : 0;
    summary.use_scratch += uses_scratch ? 1 : 0;
    if (code.scratch_bytes > summary.most_scratch_bytes) {
      summary.most_scratch_bytes = code.scratch_bytes;
      summary.most_scratch_in = key;
    }
  }
  return summary;
}

void count_values(Tally& tally, const Space& space, const Point& point, bool was_judged) {
  for (size_t i = 0; i < point.size(); ++i) {
    const Key& key = space.keys()[i];
    if (!key.domain.is_list() || key.follows || key.domain.list().size() < 2) continue;
    auto& counts = tally.values[key.name];
    if (counts.empty()) {
      for (const Value& value : key.domain.distinct()) counts.emplace_back(to_string(value), ValueCounts{});
    }
    const auto found = std::ranges::find(counts, to_string(point[i]), [](const auto& entry) { return entry.first; });
    if (found == counts.end()) continue;
    ++(was_judged ? found->second.judged : found->second.refused);
  }
}

Reach reach_of(const Space& space, const Point& point, const Problem& p) {
  Reach reach{.largest_m = p.m, .largest_n = p.n, .largest_k = p.k, .has_empty_k = p.k == 0};
  const Geometry tile = space.geometry_at(point);
  if (space.has_name("tile_m") && space.has_name("tile_n")) reach.most_tiles = count_tiles(p, tile.tile_m, tile.tile_n);
  if (space.has_name("tile_k")) reach.most_k_steps = ceil_div(p.k, tile.tile_k);
  return reach;
}

std::optional<TargetSummary::Shape> median_shape(const Tally& tally) {
  int64_t seen = 0;
  for (const auto& [step, bucket] : tally.shapes) {
    seen += bucket.cases;
    if (2 * seen >= tally.cases) return bucket.shape;
  }
  return std::nullopt;
}

}  // namespace

void Tally::count(const Space& space, const Case& c, const Result& result,
                  const std::vector<std::string>& case_relations) {
  checked_outputs += result.checked_outputs;
  unchecked_outputs += result.unchecked_outputs;
  if (result.status == Status::refused) add_reason(refused, result.reason, 1);
  if (result.status == Status::unrunnable) add_reason(unrunnable, result.reason, 1);
  if (result.status == Status::unchecked) add_reason(unchecked, result.reason, 1);
  for (const Symptom& hazard : result.hazards)
    merge_into(
        hazards,
        {.kind = hazard.kind, .site = hazard.site, .reason = hazard.reason, .cases = 1, .first_case = StoredCase(c)});
  if (!result.judged() && result.status != Status::refused) return;

  const Problem& p = c.problem;
  const Point point = space.point_of(c);
  count_values(*this, space, point, result.judged());
  if (!result.judged()) return;
  ++cases;
  reach.widen(reach_of(space, point, p));
  failed += result.failed() ? 1 : 0;
  add_build(build_keys[space.build_key_at(point)], result.code);
  for (const std::string& relation : case_relations) ++relations[relation];
  for (const std::string& gap : space.numerics_at(point, p).left_unchecked(p)) ++left_unchecked[gap];
  const double products = static_cast<double>(p.m * p.n) * static_cast<double>(p.k);
  SizeBucket& bucket = shapes[static_cast<int>(16 * std::log2(1 + products))];
  if (bucket.cases == 0) bucket.shape = {p.m, p.n, p.k};
  ++bucket.cases;
}

void Tally::merge(const Tally& other) {
  cases += other.cases;
  failed += other.failed;
  checked_outputs += other.checked_outputs;
  unchecked_outputs += other.unchecked_outputs;
  for (const auto member :
       {&Tally::refused, &Tally::unrunnable, &Tally::unchecked, &Tally::relations, &Tally::left_unchecked}) {
    for (const auto& [reason, count] : other.*member) add_reason(this->*member, reason, count);
  }
  for (const auto& [key, code] : other.build_keys) add_build(build_keys[key], code);
  for (const auto& [key, counts] : other.values) {
    const auto [own, is_new] = values.emplace(key, counts);
    if (is_new) continue;
    for (size_t i = 0; i < counts.size(); ++i) {
      own->second[i].second.judged += counts[i].second.judged;
      own->second[i].second.refused += counts[i].second.refused;
    }
  }
  notes.insert(other.notes.begin(), other.notes.end());
  reach.widen(other.reach);
  add_bands(bands, other.bands);
  coverage.add(other.coverage);
  for (const Hazard& hazard : other.hazards) merge_into(hazards, hazard);
  keys_read.insert(other.keys_read.begin(), other.keys_read.end());
  for (const std::string& sentence : other.unfinished) add_once(unfinished, sentence);
  skipped += other.skipped;
  to_replay += other.to_replay;
  replayed += other.replayed;
  added.insert(other.added.begin(), other.added.end());
  for (const auto& [step, bucket] : other.shapes) {
    const auto [own, is_new] = shapes.emplace(step, bucket);
    if (!is_new) own->second.cases += bucket.cases;
  }
}

TargetSummary Tally::summary(const Target& target, const DeviceSpec& device) const {
  TargetSummary summary{
      .target = target.name,
      .arch = device.arch,
      .execution = device.execution(),
      .device = device.name(),
      .model = device.model,
      .configs = std::ssize(build_keys),
      .failed = failed,
      .refused = total(refused),
      .unrunnable = total(unrunnable),
      .unchecked = total(unchecked),
      .skipped = skipped,
      .why_refused = as_list(refused),
      .why_unrunnable = as_list(unrunnable),
      .why_unchecked = as_list(unchecked),
      .checked_outputs = checked_outputs,
      .unchecked_outputs = unchecked_outputs,
      .hazards = hazards,
      .unfinished = unfinished,
      .values = {values.begin(), values.end()},
      .code = summarise_code(build_keys),
      .coverage = coverage,
      .corpus = {.cases = to_replay, .replayed = replayed, .added = std::ssize(added) - pruned, .pruned = pruned},
      .notes = {notes.begin(), notes.end()}};
  if (device.skips_race_checks())
    summary.notes.emplace_back("races in memory were not looked for: TILEFUZZ_RACE_CHECKS is 0");

  // A case whose code was only built has not been judged.
  const bool were_run = !device.compiles_only;
  if (were_run) {
    summary.cases = cases;
    if (cases > 0) summary.reach = reach;
    if (cases > 0 && bands != Bands{})
      summary.sizes = {.bands = bands, .multiprocessors = count_multiprocessors(device.gpu(), device.multiprocessors)};
    summary.median_shape = median_shape(*this);
    summary.left_unchecked = as_list(left_unchecked);
  }
  for (const std::string& relation : relations_for(target.declaration))
    summary.relations.emplace_back(relation, were_run && relations.contains(relation) ? relations.at(relation) : 0);
  return summary;
}

Summary make_summary(RunKind command, double seconds, std::vector<TargetSummary> targets) {
  Summary summary{.command = command, .version = TILEFUZZ_VERSION, .seconds = seconds, .targets = std::move(targets)};
  for (const TargetSummary& target : summary.targets) summary.cases += target.cases;
  return summary;
}

}  // namespace tilefuzz
