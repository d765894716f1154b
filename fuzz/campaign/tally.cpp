#include "fuzz/campaign/tally.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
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
  into.holds_instruction |= code.holds_instruction;
  into.scratch_bytes = std::max(into.scratch_bytes, code.scratch_bytes);
}

Json summarise_code(const Tally& tally) {
  int64_t holding = 0;
  int64_t spilling = 0;
  std::pair<int64_t, std::string> worst;
  std::string keys;
  for (const auto& [key, code] : tally.build_keys) {
    holding += code.holds_instruction ? 1 : 0;
    spilling += code.scratch_bytes > 0 ? 1 : 0;
    keys += (keys.empty() ? "" : " ") + hash_of(key).substr(0, 10) + (code.holds_instruction ? "i" : "") +
            (code.scratch_bytes > 0 ? "s" : "");
    if (code.scratch_bytes > worst.first) worst = {code.scratch_bytes, key};
  }
  return {{"instruction_found", holding},
          {"use_scratch", spilling},
          {"most_scratch_bytes", worst.first},
          {"most_scratch_in", worst.first > 0 ? Json(worst.second) : Json()},
          {"keys", keys}};
}

void count_values(Tally& tally, const Space& space, const Point& point, size_t outcome) {
  for (size_t i = 0; i < point.size(); ++i) {
    const Key& key = space.keys()[i];
    if (!key.domain.is_list() || key.follows || key.domain.list().size() < 2) continue;
    auto& counts = tally.values[key.name];
    if (counts.empty()) {
      for (const Value& value : key.domain.distinct()) counts.push_back({to_string(value), {}});
    }
    const auto found = std::ranges::find(counts, to_string(point[i]), [](const auto& entry) { return entry.first; });
    if (found != counts.end()) ++found->second[outcome];
  }
}

Json median_shape(const Tally& tally) {
  int64_t seen = 0;
  for (const auto& [step, entry] : tally.shapes) {
    seen += entry.first;
    if (2 * seen >= tally.cases) return entry.second;
  }
  return nullptr;
}

}  // namespace

void Tally::count(const Space& space, const Case& c, const Result& result,
                  const std::vector<std::string>& case_relations) {
  checked_outputs += result.checked_outputs;
  unchecked_outputs += result.unchecked_outputs;
  if (result.status == Status::refused) add_reason(refused, result.reason, 1);
  if (result.status == Status::unrunnable) add_reason(unrunnable, result.reason, 1);
  if (result.status == Status::unchecked) add_reason(unchecked, result.reason, 1);
  if (!result.judged() && result.status != Status::refused) return;

  const Problem& p = c.problem;
  const Point point = space.point_of(c);
  count_values(*this, space, point, result.judged() ? 0 : 1);
  if (!result.judged()) return;
  ++cases;
  failed += result.failed() ? 1 : 0;
  add_build(build_keys[space.build_key_at(point)], result.code);
  for (const std::string& relation : case_relations) ++relations[relation];
  for (const std::string& gap : space.numerics_at(point, p).left_unchecked(p)) ++left_unchecked[gap];
  auto& [count, shape] =
      shapes[static_cast<int>(16 * std::log2(1 + static_cast<double>(p.m * p.n) * static_cast<double>(p.k)))];
  if (count++ == 0) shape = {p.m, p.n, p.k};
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
    for (size_t i = 0; !is_new && i < 2 * counts.size(); ++i)
      own->second[i / 2].second[i % 2] += counts[i / 2].second[i % 2];
  }
  notes.insert(other.notes.begin(), other.notes.end());
  skipped += other.skipped;
  to_replay += other.to_replay;
  replayed += other.replayed;
  added.insert(other.added.begin(), other.added.end());
  for (const auto& [step, entry] : other.shapes) {
    if (!shapes.emplace(step, entry).second) shapes[step].first += entry.first;
  }
}

int64_t Tally::total(const Counts& counts) {
  int64_t sum = 0;
  for (const auto& entry : counts) sum += entry.second;
  return sum;
}

Json Tally::summary(const std::string& target, const DeviceSpec& device) const {
  Json reached = Json::object();
  for (const std::string& relation : all_relations())
    reached[relation] = relations.contains(relation) ? relations.at(relation) : 0;
  Json summary{
      {"target", target},
      {"arch", device.arch},
      {"execution", device.execution()},
      {"device", device.name()},
      {"model", device.model},
      {"cases", cases},
      {"configs", build_keys.size()},
      {"failed", failed},
      {"refused", total(refused)},
      {"unrunnable", total(unrunnable)},
      {"unchecked", total(unchecked)},
      {"reasons", {{"refused", refused}, {"unrunnable", unrunnable}, {"unchecked", unchecked}}},
      {"outputs", {{"checked", checked_outputs}, {"unchecked", unchecked_outputs}}},
      {"left_unchecked", left_unchecked},
      {"median_shape", median_shape(*this)},
      {"relations", reached},
      {"values", Json::object()},
      {"code", summarise_code(*this)},
      {"skipped", skipped},
      {"corpus",
       {{"cases", to_replay}, {"replayed", replayed}, {"added", std::ssize(added) - pruned}, {"pruned", pruned}}},
      {"notes", notes}};
  for (const auto& [key, counts] : values) {
    for (const auto& [value, count] : counts)
      summary["values"][key][value] = {{"cases", count[0]}, {"refused", count[1]}};
  }
  if (device.skips_race_checks())
    summary["notes"].push_back("races in memory were not looked for: TILEFUZZ_RACE_CHECKS is 0");
  // A case whose code was only built has not been judged.
  if (device.compiles_only) {
    summary["cases"] = 0;
    summary["median_shape"] = nullptr;
    summary["left_unchecked"] = Json::object();
    for (Json& count : summary["relations"]) count = 0;
  }
  return summary;
}

Json make_summary(const std::string& command, double seconds, const Json& targets, const Json& findings) {
  int64_t cases = 0;
  for (const Json& target : targets) cases += target["cases"].get<int64_t>();
  return {{"format", kSummaryFormat}, {"command", command},
          {"cases", cases},           {"seconds", std::round(seconds * 100) / 100},
          {"targets", targets},       {"findings", findings},
          {"known", Json::array()},   {"version", TILEFUZZ_VERSION}};
}

}  // namespace tilefuzz
