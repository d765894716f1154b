#include "fuzz/tally.h"

#include <nlohmann/json.hpp>

#include "fuzz/relations.h"

namespace tilefuzz {
namespace {

// A library may word every refusal differently.
void add_reason(Tally::Counts& counts, const std::string& reason, int64_t count) {
  constexpr size_t kMostReasons = 200;
  counts[counts.size() < kMostReasons || counts.contains(reason) ? reason : "other reasons"] += count;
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
  if (!result.judged()) return;

  const Problem& p = c.problem;
  const Point point = space.point_of(c);
  ++cases;
  failed += result.failed() ? 1 : 0;
  build_keys.insert(space.build_key_at(point));
  for (const std::string& relation : case_relations) ++relations[relation];
  for (const std::string& liberty : space.numerics_at(point, p).liberties(p)) ++liberties[liberty];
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
       {&Tally::refused, &Tally::unrunnable, &Tally::unchecked, &Tally::relations, &Tally::liberties}) {
    for (const auto& [reason, count] : other.*member) add_reason(this->*member, reason, count);
  }
  build_keys.insert(other.build_keys.begin(), other.build_keys.end());
  notes.insert(other.notes.begin(), other.notes.end());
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
  return {{"target", target},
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
          {"left_unchecked", liberties},
          {"median_shape", median_shape(*this)},
          {"relations", reached},
          {"notes", notes}};
}

Json make_summary(const std::string& command, double seconds, const Json& targets, const Json& findings) {
  int64_t cases = 0;
  for (const Json& target : targets) cases += target["cases"].get<int64_t>();
  return {{"format", kSummaryFormat}, {"command", command},
          {"cases", cases},           {"seconds", std::round(seconds * 100) / 100},
          {"targets", targets},       {"findings", findings}};
}

}  // namespace tilefuzz
