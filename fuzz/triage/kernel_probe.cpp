#include "fuzz/triage/kernel_probe.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilefuzz {
namespace {

constexpr int64_t kMostReruns = 100;

const Symptom* find_without_site(const Result& result) {
  const auto found = std::ranges::find_if(result.symptoms, [](const Symptom& each) { return each.site.empty(); });
  return found == result.symptoms.end() ? nullptr : &*found;
}

// Other races and stray accesses let the kernel run on, and so take nothing from a pass.
Answer answer_of(const Result& result, const Symptom& symptom) {
  if (find_like(result, symptom) != nullptr) return Answer::same;
  if (!result.judged()) return Answer::no_verdict;
  const Symptom* other = find_without_site(result);
  const bool ran_to_its_end = other == nullptr || gives_wrong_values(other->kind);
  return other == nullptr || (ran_to_its_end && !symptom.site.empty()) ? Answer::passed : Answer::other;
}

}  // namespace

const Symptom* find_like(const Result& result, const Symptom& symptom) {
  for (const std::vector<Symptom>* list : {&result.symptoms, &result.hazards}) {
    const auto found = std::ranges::find_if(*list, [&](const Symptom& each) { return each.is_like(symptom); });
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

bool compiles_slowly(const Target& target) { return target.declaration.has_host_code() || !target.python_file.empty(); }

Probe probe_for(Runner& runner, const Symptom& symptom, RunCase run) {
  if (!run) run = [&runner](const Case& c) { return runner.run(c); };
  const auto ask = [symptom, run](const Case& c) { return answer_of(run(c), symptom); };
  const int compiles = std::max(available_cores() / 4, 1);  // The search needs the other cores.
  return {.ask = ask,
          .prefetch = [&runner, compiles](std::span<const Case> cases) { runner.prefetch(cases, compiles); },
          .compiles_slowly = compiles_slowly(runner.target()),
          .depends_on_values = gives_wrong_values(symptom.kind)};
}

bool ends_executor(const Runner& runner, const Symptom& symptom) {
  const Kind kind = symptom.kind;
  const bool is_fault =
      kind == Kind::crash || kind == Kind::out_of_bounds || kind == Kind::illegal_instruction || kind == Kind::hang;
  return is_fault && !runner.emulates_gpu() && !symptom.is_targets_own;
}

Effort effort_for(const Runner& runner, const Symptom& symptom, bool runs_slowly) {
  const Declaration& target = runner.target().declaration;
  Effort effort;
  if (runner.emulates_gpu()) {
    effort.padding = 16;
    effort.most_products = 0x1p21;
  }
  // Its conditions only describe it: the site is what it is known by.
  if (!symptom.site.empty()) {
    effort.fresh_cases /= 2;
    effort.most_products /= 2;
  }
  if (target.is_library() && !target.needs_gpu()) effort.new_builds = INT32_MAX;
  if (target.has_host_code()) effort.new_builds = 0;
  const bool is_slow =
      symptom.kind == Kind::hang || symptom.kind == Kind::nondeterministic || symptom.kind == Kind::compile_error;
  if (is_slow || runs_slowly || ends_executor(runner, symptom) || target.needs_gpu()) {
    effort.try_few_cases();
    if (symptom.kind == Kind::hang) effort.fresh_cases = 4;
    effort.most_products /= 8;
  }
  return effort;
}

// A proven failure is never dropped for failing to repeat. Only a watchdog's timeout is no proof: a busy GPU can cause
// one.
Repeats reproduce(Runner& runner, Failure& failure) {
  const Kind kind = failure.symptom.kind;
  if (kind == Kind::compile_error) {
    failure.c.runs = 1;
    return Repeats::alone;
  }
  // Which waves meet at a site may depend on the order that one of its runs drew.
  if (!failure.symptom.site.empty()) return Repeats::alone;

  Case alone = failure.c;
  alone.runs = gives_wrong_values(kind) ? 12 : 2;
  const Result again = runner.run(alone);
  if (kind != Kind::nondeterministic && find_like(again, failure.symptom) != nullptr) {
    if (!failure.symptom.follows_sites) failure.c.runs = 1;
    return Repeats::alone;
  }
  if (kind == Kind::hang && find_without_site(again) == nullptr) return Repeats::no_finding;

  failure.c.runs = kMostReruns;
  const Result many = runner.run(failure.c);
  if (const Symptom* symptom = find_without_site(many)) {
    failure.symptom = *symptom;
    return Repeats::alone;
  }

  std::vector<Case> batch = failure.batch;
  batch.push_back(failure.c);
  batch.back().runs = 1;
  int64_t in_batch = 0;
  for (int64_t run = 0; batch.size() > 1 && run < kMostReruns; ++run)
    in_batch += runner.run(batch).back().failed() ? 1 : 0;
  failure.symptom.reason = fmt::format(
      "it failed once ({}), then in 0 of {} runs alone{}: {}", name_of(kind), kMostReruns,
      batch.size() > 1 ? fmt::format(" and {} of {} in its batch", in_batch, kMostReruns) : "", failure.symptom.reason);
  failure.symptom.kind = Kind::nondeterministic;
  return Repeats::not_alone;
}

}  // namespace tilefuzz
