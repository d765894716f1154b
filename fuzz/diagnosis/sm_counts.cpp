#include "fuzz/diagnosis/sm_counts.h"

#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "fuzz/triage/kernel_probe.h"

namespace tilefuzz {
namespace {

// The seed that draws a count also orders the work, so each count is run under several.
std::map<int, std::vector<Case>> cases_by_count(const Runner& runner, Case c) {
  constexpr size_t kSeedsEach = 4;
  constexpr uint64_t kSeeds = 64;
  std::map<int, std::vector<Case>> cases{{runner.sm_count(c), {c}}};
  for (c.schedule_seed = 1; c.schedule_seed <= kSeeds; ++c.schedule_seed) {
    std::vector<Case>& same = cases[runner.sm_count(c)];
    if (same.size() < kSeedsEach) same.push_back(c);
  }
  return cases;
}

}  // namespace

std::string describe_sm_counts(Runner& runner, const Failure& failure) {
  const Kind kind = failure.symptom.kind;
  if (!runner.emulates_gpu() || kind == Kind::hang || kind == Kind::compile_error || kind == Kind::nondeterministic)
    return {};
  const Probe probe = probe_for(runner, failure.symptom);
  const std::map<int, std::vector<Case>> cases = cases_by_count(runner, failure.c);
  const auto gives = [&](Answer answer) { return [&probe, answer](const Case& c) { return probe.ask(c) == answer; }; };
  if (std::ranges::none_of(cases, [&](const auto& each) { return gives(Answer::passed)(each.second.front()); }))
    return {};

  std::vector<std::string> failing;
  std::vector<std::string> passing;
  for (const auto& [count, same] : cases) {
    const bool fails = std::ranges::all_of(same, gives(Answer::same));
    if (!fails && !std::ranges::all_of(same, gives(Answer::passed))) return {};
    (fails ? failing : passing).push_back(std::to_string(count));
  }
  if (failing.empty() || passing.empty()) return {};
  const Gpu& gpu = gpu_of(runner.space().arch());
  return fmt::format(
      "This case fails where the target is told of {} multiprocessors, and passes with {}. The emulator draws that "
      "count; the {} has {}.",
      join_words(failing, "or"), join_words(passing, "or"), gpu.model, gpu.multiprocessors);
}

}  // namespace tilefuzz
