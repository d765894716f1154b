#include "harness/run/judge.h"

#include <fmt/format.h>

#include "harness/run/causes.h"
#include "harness/run/judge_seeded.h"
#include "harness/run/sites.h"
#include "harness/run/wrong_outputs.h"
#include "reference/verdict/verdict.h"

namespace tilefuzz {
namespace {

struct Judged {
  Result result;
  Verdict verdict;
  std::vector<double> seen;
};

std::string describe(const SliceVerdict& slice, const Operands& x) {
  const bool keeps_some = slice.terms > 1 && std::ranges::any_of(x.purposes, [](Operands::Purpose each) {
                            return each != Operands::Purpose::term;
                          });
  return describe_slice(x.sliced, keeps_some, slice.terms, slice.first_k);
}

Result mismatch(Trial& trial, const Verdict& verdict, const std::string& context) {
  return Result::failure(Kind::mismatch,
                         fmt::format("{} of {} outputs are wrong{}", verdict.wrong, trial.expected().size(), context),
                         describe_wrong(trial.problem(), verdict.examples));
}

std::optional<Result> find_write_to_padding(const Problem& p, const Outputs& outputs) {
  for (const Role output : outputs_of(p)) {
    if (const std::optional<size_t> offset = changed_padding(layout_of(output, p), outputs[output])) {
      return Result::failure(Kind::out_of_bounds, fmt::format("the kernel wrote at offset {} of {}, which is padding",
                                                              *offset, info_of(output).title));
    }
  }
  return std::nullopt;
}

Judged compare(Trial& trial, const Outcome& outcome) {
  if (outcome.result.status != Status::passed) return {.result = outcome.result};
  if (const std::optional<int64_t> count = trial.count_if_exactly_right(outcome.outputs))
    return {.verdict = {.checked = *count}};
  if (std::optional<Result> stray = find_write_to_padding(trial.problem(), outcome.outputs))
    return {.result = std::move(*stray)};
  std::vector<double> seen = unpack_outputs(trial.problem(), outcome.outputs);
  return {.verdict = judge(trial.expected(), seen), .seen = std::move(seen)};
}

// A wrong output was never written where it follows three prefills. Garbage is often NaN, and among many wrong outputs
// one meets a small number by chance.
std::optional<Result> find_unwritten(Trial& trial, std::span<const double> seen, const Execute& execute) {
  const Problem& p = trial.problem();
  if (p.c_mode == CMode::in_place || trial.numerics().needs_zeroed_output) return std::nullopt;

  const std::vector<double> first = trial.prefill(Trial::Prefill::first);
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < std::ssize(first); ++i) {
    if (is_same_value(seen[i], first[i]) && !trial.expected()[i].admits(first[i])) kept.push_back(i);
  }
  if (kept.empty()) return std::nullopt;

  for (const Trial::Prefill which : {Trial::Prefill::second, Trial::Prefill::third}) {
    const std::vector<double> prefill = trial.prefill(which);
    Job job = trial.job();
    set_initial_outputs(job, prefill);
    const Outcome outcome = execute(job);
    if (outcome.result.status != Status::passed) return std::nullopt;
    const std::vector<double> again = unpack_outputs(p, outcome.outputs);
    std::erase_if(kept, [&](int64_t i) { return again[i] != prefill[i]; });
    if (kept.empty()) return std::nullopt;
  }
  return Result::failure(
      Kind::unwritten, fmt::format("{} of {} outputs were never written", kept.size(), first.size()),
      fmt::format("the first is {}, and the last {}", name_output(p, kept.front()), name_output(p, kept.back())));
}

// Outputs that are off by no more than rounding could explain are run again on slices of K.
Result settle_suspects(Trial& trial, const Execute& execute) {
  const Job bare{.point = trial.job().point, .code = trial.job().code, .options = trial.job().options};
  std::optional<Result> other_failure;
  const std::optional<SliceVerdict> proof =
      confirm_in_slices(trial.problem(), trial.operands(), trial.numerics().divisions(trial.problem()) > 0,
                        [&](const Operands& part) -> std::optional<Verdict> {
                          Trial slice(trial.c(), trial.numerics(), bare, part);
                          slice.choose_run(0);
                          const Judged sliced = compare(slice, execute(slice.job()));
                          if (sliced.result.failed()) other_failure = sliced.result;
                          return sliced.result.status == Status::passed ? std::optional(sliced.verdict) : std::nullopt;
                        });
  if (proof) return mismatch(trial, proof->verdict, describe(*proof, trial.operands()));
  return other_failure.value_or(unsettled());
}

void blame_uninitialized(Result& result) {
  result.kind = Kind::uninitialized;
  result.detail = result.reason + (result.detail.empty() ? "" : "\n") + result.detail;
  result.reason = "the result depends on a register, or on shared or scratch memory, that was never written";
}

// One run's verdict, apart from what the emulator's checks reported in it.
struct Run {
  Result verdict;
  bool follows_sites = false;
  std::vector<emu::Report> reports;
};

Reached reached_in(const emu::Coverage& coverage) {
  std::vector<uint32_t> features = coverage.features;
  std::ranges::sort(features);
  features.erase(std::ranges::unique(features).begin(), features.end());
  return {.features = std::move(features), .ran_new_code = coverage.ran_new_code};
}

Run judge_one_run(Trial& trial, Outcome outcome, const Rerun& rerun) {
  if (trial.seeded() != nullptr) {
    Run run{.verdict = judge_seeded(trial, outcome, rerun.execute)};
    run.verdict.reached = reached_in(outcome.coverage);
    run.verdict.code = trial.inspection();
    return run;
  }
  auto [result, verdict, seen] = compare(trial, outcome);
  if (verdict.wrong > 0) {
    result = find_unwritten(trial, seen, rerun.execute).value_or(mismatch(trial, verdict, ""));
    if (result.kind == Kind::mismatch) result.wrong_values = classify_wrong_values(trial.expected(), seen);
  } else if (verdict.suspect > 0) {
    result = settle_suspects(trial, rerun.execute);
  }
  const Cause cause = rerun.emulates_gpu && result.failed()
                          ? find_cause(trial.job(), outcome, result.kind, rerun.execute)
                          : Cause::unknown;
  if (cause == Cause::garbage) blame_uninitialized(result);
  result.reached = reached_in(outcome.coverage);
  result.code = trial.inspection();
  result.checked_outputs = verdict.checked + verdict.wrong;
  result.unchecked_outputs = verdict.unchecked + verdict.suspect;
  if (result.status == Status::passed && result.checked_outputs == 0 && result.unchecked_outputs > 0) {
    result.status = Status::unchecked;
    result.reason = "every output is too imprecise to judge";
  }
  return {.verdict = std::move(result), .follows_sites = cause == Cause::sites, .reports = std::move(outcome.reports)};
}

// Every run is judged against the same proof, so runs that merely round differently are no finding.
Run judge_all_runs(Trial& trial, std::span<Outcome> outcomes, const Rerun& rerun) {
  constexpr int64_t kEnoughFailures = 12;
  const int64_t runs = trial.c().runs;
  const auto judge_run = [&](int64_t run) {
    trial.choose_run(run);
    Outcome outcome = run < std::ssize(outcomes) ? std::move(outcomes[run]) : rerun.execute(trial.job());
    return judge_one_run(trial, std::move(outcome), rerun);
  };
  Run all = judge_run(0);
  Result& first = all.verdict;
  if (first.status == Status::refused || first.status == Status::unrunnable) return all;
  int64_t failures = first.failed() ? 1 : 0;
  for (int64_t run = 1; run < runs; ++run) {
    // Hangs and crashes are slow to repeat, and what has failed every time so far is no intermittent failure.
    if (failures == run && (run == kEnoughFailures || first.kind == Kind::hang)) return all;
    Run again = judge_run(run);
    std::ranges::move(again.reports, std::back_inserter(all.reports));
    all.follows_sites |= again.follows_sites;
    failures += again.verdict.failed() ? 1 : 0;
    if (again.verdict.failed() && !first.failed()) first = std::move(again.verdict);
  }
  if (failures == 0 || failures == runs) return all;
  all.follows_sites |= !std::ranges::all_of(all.reports, &emu::Report::is_hazard);
  if (all.follows_sites) return all;
  first.reason = fmt::format("{} of {} runs failed ({}): {}", failures, runs, name_of(first.kind), first.reason);
  first.kind = Kind::nondeterministic;
  return all;
}

void add_once(std::vector<Symptom>& symptoms, Symptom symptom) {
  if (std::ranges::none_of(symptoms, [&](const Symptom& each) { return each.is_like(symptom); }))
    symptoms.push_back(std::move(symptom));
}

}  // namespace

Result with_symptoms(Result result) {
  if (result.failed())
    result.symptoms.push_back({.kind = result.kind,
                               .reason = result.reason,
                               .detail = result.detail,
                               .is_targets_own = result.is_targets_own,
                               .wrong_values = result.wrong_values});
  return result;
}

Result judge_runs(Trial& trial, std::span<Outcome> outcomes, const Rerun& rerun) {
  Run run = judge_all_runs(trial, outcomes, rerun);
  Result& result = run.verdict;
  for (const emu::Report& report : run.reports)
    add_once(report.is_hazard && !rerun.is_strict ? result.hazards : result.symptoms, symptom_of(report, trial));
  result = with_symptoms(std::move(result));
  if (result.failed()) result.symptoms.back().follows_sites = run.follows_sites;
  if (result.symptoms.empty() || result.status == Status::unrunnable) return std::move(result);
  const Symptom& first = result.symptoms.front();
  result.status = Status::failed;
  result.kind = first.kind;
  result.reason = first.reason;
  result.detail = first.detail;
  return std::move(result);
}

}  // namespace tilefuzz
