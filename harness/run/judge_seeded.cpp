#include "harness/run/judge_seeded.h"

#include <fmt/format.h>

#include "harness/run/wrong_outputs.h"

namespace tilefuzz {
namespace {

struct Filtered {
  Result result;     // How the run ended.
  Verdict verdict;   // On the samples.
  int64_t rows = 0;  // That differ from the exact result.

  [[nodiscard]] bool is_exact() const { return rows == 0 && verdict.wrong == 0 && verdict.suspect == 0; }
};

class SeededJudge {
 public:
  SeededJudge(Trial& trial, const Execute& execute) : trial_(trial), p_(trial.problem()), execute_(execute) {}

  Result judge(const SeededTrial& seeded, const Outcome& outcome) {
    const Filtered run = read(seeded, outcome);
    if (run.result.status != Status::passed) return run.result;
    if (run.is_exact()) return {.checked_outputs = p_.outputs()};
    Result result = run.verdict.wrong > 0 ? find_unwritten(seeded, run).value_or(mismatch(run, "")) : settle(seeded);
    result.unchecked_outputs = result.failed() ? 0 : run.rows * p_.n;
    result.checked_outputs = p_.outputs() - result.unchecked_outputs;
    return result;
  }

 private:
  static Filtered read(const SeededTrial& seeded, const Outcome& outcome) {
    if (outcome.result.status != Status::passed) return {.result = outcome.result};
    const seeded::Report& report = outcome.check;
    const std::vector<SeededTrial::Sample> samples =
        report.wrong_rows > 0 ? seeded.suspect_samples(report) : seeded.watched_samples(report);
    std::vector<Expected> expected;
    std::vector<double> seen;
    for (const SeededTrial::Sample& sample : samples) {
      expected.push_back(sample.expected);
      seen.push_back(sample.seen);
    }
    Filtered run{.verdict = tilefuzz::judge(expected, seen), .rows = static_cast<int64_t>(report.wrong_rows)};
    for (WrongOutput& wrong : run.verdict.examples) wrong.index = samples[wrong.index].index;
    return run;
  }

  Outcome execute(const SeededTrial& variant) {
    Job job = trial_.job();
    variant.describe(job);
    return execute_(job);
  }

  [[nodiscard]] std::string count_rows(const Filtered& run) const {
    const int64_t rows = p_.outputs() / p_.n;
    if (run.rows >= rows || rows == 1) return "each row of D differs from the exact result";
    return fmt::format("{} of D's {} rows {} from the exact result", std::max<int64_t>(run.rows, 1), rows,
                       run.rows > 1 ? "differ" : "differs");
  }

  // Only the samples are proven wrong.
  [[nodiscard]] Result mismatch(const Filtered& run, const std::string& context) const {
    return Result::failure(Kind::mismatch, fmt::format("outputs are wrong{}: {}", context, count_rows(run)),
                           describe_wrong(p_, run.verdict.examples));
  }

  // A wrong output was never written where it follows three prefills.
  std::optional<Result> find_unwritten(const SeededTrial& seeded, const Filtered& run) {
    const std::optional<double> first = seeded.prefill();
    if (!first || p_.c_mode == CMode::in_place || trial_.numerics().needs_zeroed_output) return std::nullopt;
    std::vector<WrongOutput> kept = run.verdict.examples;
    std::erase_if(kept, [&](const WrongOutput& each) { return !is_same_value(each.seen, *first); });
    if (kept.empty()) return std::nullopt;

    for (const double wanted : {-2.0, 4.0}) {
      const double prefill = kept.front().expected.value == wanted ? 3 : wanted;
      SeededTrial again = seeded.prefilled_with(prefill);
      again.watch(kept);
      const Outcome outcome = execute(again);
      if (outcome.result.status != Status::passed || again.watched_samples(outcome.check).front().seen != prefill)
        return std::nullopt;
    }
    return Result::failure(Kind::unwritten, "outputs were never written: " + count_rows(run),
                           "one is " + name_output(p_, kept.front().index));
  }

  // As confirm_in_slices does on the host. A slice keeps each pair whole.
  Result settle(const SeededTrial& whole) {
    constexpr int kMostRuns = 96;
    const bool divides = trial_.numerics().divisions(p_) > 0;
    std::vector<SeededTrial> waiting;
    const auto split = [&](const SeededTrial& slice) {
      if (slice.pairs() > 1) std::ranges::copy(slice.halves(), std::back_inserter(waiting));
    };
    split(divides ? whole.without_addends() : whole);
    if (divides) waiting.push_back(whole.without_terms());
    for (int runs = 0; !waiting.empty() && runs < kMostRuns; ++runs) {
      const SeededTrial slice = std::move(waiting.back());
      waiting.pop_back();
      const Filtered run = read(slice, execute(slice));
      if (run.result.failed()) return run.result;
      if (run.result.status != Status::passed) break;
      if (run.verdict.wrong > 0) return mismatch(run, describe_slice(kA, false, slice.terms(), slice.first_k()));
      if (!run.is_exact()) split(slice);
    }
    return unsettled();
  }

  Trial& trial_;
  const Problem& p_;
  const Execute& execute_;
};

}  // namespace

Result judge_seeded(Trial& trial, const Outcome& outcome, const Execute& execute) {
  return SeededJudge(trial, execute).judge(*trial.seeded(), outcome);
}

}  // namespace tilefuzz
