#include "harness/run/runner.h"

#include <fmt/format.h>

#include <cstring>
#include <limits>

#include "harness/run/garbage_search.h"
#include "harness/run/packing.h"
#include "harness/target/wire.h"

namespace tilefuzz {

struct Runner::Trial {
  const Case& c;
  Numerics numerics;
  Operands operands;
  std::vector<Expected> expected;
  Job job;
};

// A case whose every output has one right value needs only D's bytes kept, until it fails.
struct Runner::Shortcut {
  const Case& c;
  std::vector<std::byte> right;
  Job job;
};

struct Runner::Judged {
  Result result;
  Verdict verdict;
  std::vector<double> seen;
};

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// Values that no correct kernel would leave. The second prefill differs from the first in every element, and is small
// enough to be changed by a kernel that adds to it.
std::vector<double> prefill(const Format& format, std::span<const Expected> expected, bool second) {
  const double large = round_to(format, format.max * 0.75);
  const std::array<double, 3> first_choices{format.has_nan() ? kNan : -large, -large, large};
  const std::array<double, 3> second_choices{-2, 3, -3};
  const std::array<double, 3>& choices = second ? second_choices : first_choices;
  std::vector<double> values(expected.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto* choice = std::ranges::find_if_not(choices, [&](double value) { return expected[i].admits(value); });
    values[i] = choice == choices.end() ? choices.front() : *choice;
  }
  return values;
}

std::vector<double> initial_output(const Problem& p, const Numerics& numerics, const Operands& x,
                                   std::span<const Expected> expected) {
  const bool in_place = p.c_mode == CMode::in_place;
  if (in_place && p.beta != 0) return x.c;
  if (numerics.needs_zeroed_output) return std::vector<double>(expected.size());
  // Where D is also a C that may be multiplied by zero, it must be finite, as the second prefill is.
  return prefill(format_of(p.d.type), expected, in_place && numerics.reads_unused_c);
}

// A C that must not be read is NaN.
std::array<PackedTensor, kRoles> pack_with_poison(const Problem& p, const Numerics& numerics, Operands& x) {
  if (p.beta == 0 && !numerics.reads_unused_c && format_of(p.c.type).has_nan()) std::ranges::fill(x.c, kNan);
  return pack_inputs(p, x);
}

// Far more than any kernel needs, even one that pads every dimension and spends an instruction on each product.
int64_t instruction_budget(const Problem& p) {
  constexpr int64_t kPadding = 64;
  const int64_t rows = p.batch * p.m + kPadding * p.b_matrices();
  return 20'000'000 + 2 * rows * (p.n + kPadding) * (p.k + kPadding);
}

std::string describe(const Problem& p, const WrongOutput& wrong) {
  const Expected& e = wrong.expected;
  const std::string should =
      e.low == e.high ? fmt::format("be {}", e.low) : fmt::format("lie in [{}, {}]", e.low, e.high);
  return fmt::format("{} is {}, and should {}", name_output(p, wrong.index), wrong.seen, should);
}

Result mismatch(const Problem& p, const Verdict& verdict, const std::string& context) {
  std::string examples;
  for (const WrongOutput& wrong : verdict.examples) examples += (examples.empty() ? "" : "\n") + describe(p, wrong);
  return Result::failure(Kind::mismatch,
                         fmt::format("{} of {} outputs are wrong{}", verdict.wrong, p.outputs(), context), examples);
}

}  // namespace

template <class Body>
auto Runner::with_executor(const Body& body) {
  try {
    return body();
  } catch (const BadInput& error) {
    throw target_.mistake(error.what());
  }
}

std::vector<Result> Runner::run(std::span<const Case> cases) {
  std::vector<Result> results(cases.size());
  if (!executor_) {
    std::ranges::transform(cases, results.begin(), [this](const Case& c) { return check_build(c); });
    return results;
  }
  std::vector<std::variant<Shortcut, Trial>> trials;
  trials.reserve(cases.size());
  // On a GPU the runs of a case are all one job, and a few of them are cheaper in the batch than after it.
  const auto runs_at_once = [&](const Case& c) {
    return emulates_gpu_ || cases.size() == 1 || c.runs > 3 ? 1 : c.runs;
  };
  with_executor([&] { executor_->begin(cancel_); });
  for (const Case& c : cases) {
    try {
      std::variant<Shortcut, Trial>& trial = trials.emplace_back(prepare_briefly(c));
      Job& job = std::visit([](auto& each) -> Job& { return each.job; }, trial);
      for (int64_t run = 0; run < runs_at_once(c); ++run) with_executor([&] { executor_->add(job, cancel_); });
      // The next case is then packed in memory that the processor's cache still holds.
      if (std::holds_alternative<Shortcut>(trial) && runs_at_once(c) == c.runs) job.tensors = {};
    } catch (const CaseEnded& ended) {
      results[&c - cases.data()] = ended.result;
    }
  }
  std::vector<Outcome> outcomes = with_executor([&] { return executor_->end(cancel_); });
  auto next = std::make_move_iterator(outcomes.begin());
  for (std::variant<Shortcut, Trial>& each : trials) {
    std::visit(
        [&](auto& trial) {
          const auto first = std::exchange(next, next + runs_at_once(trial.c));
          Result& result = results[&trial.c - cases.data()] = conclude(trial, std::vector(first, next));
          if (trial.job.code) result.code = trial.job.code->inspection;
        },
        each);
  }
  return results;
}

Result Runner::check_build(const Case& c) {
  try {
    return {.code = builder_.get(c, cancel_)->inspection};
  } catch (const CaseEnded& ended) {
    return ended.result;
  }
}

Numerics Runner::numerics_of(const Case& c) const { return space_.numerics_at(space_.point_of(c), c.problem); }

Job Runner::job_for(const Case& c, const Numerics& numerics) {
  if (cancel_ && cancel_()) throw Cancelled{};
  return {.point = pack_point(space_.point_of(c)),
          .code = builder_.get(c, cancel_),
          .options = {.placement = c.placement,
                      .schedule = {.seed = c.schedule_seed, .instruction_budget = instruction_budget(c.problem)},
                      .c_is_d = c.problem.c_mode == CMode::in_place,
                      .zero_workspace = numerics.needs_zeroed_workspace}};
}

Runner::Trial Runner::prepare(const Case& c, const Numerics& numerics, Operands operands) {
  Job job = job_for(c, numerics);
  std::vector<Expected> expected = expect(c.problem, operands, numerics);
  return fill(c, numerics, std::move(operands), std::move(expected), std::move(job));
}

std::variant<Runner::Shortcut, Runner::Trial> Runner::prepare_briefly(const Case& c) {
  const Problem& p = c.problem;
  const Numerics numerics = numerics_of(c);
  Operands operands = make_operands(p, c.inputs);
  // The shortcut's prefill is NaN, which no output can be, or else the C that is in place.
  const bool starts_as_c = p.c_mode == CMode::in_place && p.beta != 0;
  const bool starts_as_nan = format_of(p.d.type).has_nan() && !numerics.needs_zeroed_output &&
                             (p.c_mode != CMode::in_place || !numerics.reads_unused_c);
  if (!starts_as_c && !starts_as_nan) return prepare(c, numerics, std::move(operands));

  Job job = job_for(c, numerics);
  Expectation expectation = expect_briefly(p, operands, numerics);
  if (auto* expected = std::get_if<std::vector<Expected>>(&expectation))
    return fill(c, numerics, std::move(operands), std::move(*expected), std::move(job));
  job.tensors = pack_with_poison(p, numerics, operands);
  job.tensors[kD] = starts_as_c ? pack_output(p, operands.c) : pack_uniform_output(p, kNan);
  return Shortcut{
      .c = c, .right = pack_output(p, std::get<std::vector<double>>(expectation)).bytes, .job = std::move(job)};
}

Runner::Trial Runner::fill(const Case& c, const Numerics& numerics, Operands operands, std::vector<Expected> expected,
                           Job job) {
  const Problem& p = c.problem;
  job.tensors = pack_with_poison(p, numerics, operands);
  job.tensors[kD] = pack_output(p, initial_output(p, numerics, operands, expected));
  return {.c = c,
          .numerics = numerics,
          .operands = std::move(operands),
          .expected = std::move(expected),
          .job = std::move(job)};
}

Outcome Runner::execute(const Job& job) {
  return with_executor([&] {
    executor_->begin(cancel_);
    executor_->add(job, cancel_);
    return std::move(executor_->end(cancel_).front());
  });
}

Outcome& Runner::outcome_of(int64_t run, const Case& c, Job& job, std::vector<Outcome>& outcomes) {
  job.options.schedule.seed = c.schedule_seed + run;
  if (run == std::ssize(outcomes)) outcomes.push_back(execute(job));
  return outcomes[run];
}

// Anything but the right bytes, such as a zero of the other sign, is judged in full.
Result Runner::conclude(Shortcut& shortcut, std::vector<Outcome> outcomes) {
  const Case& c = shortcut.c;
  const auto is_right = [&](int64_t run) {
    const Outcome& outcome = outcome_of(run, c, shortcut.job, outcomes);
    return outcome.result.status == Status::passed &&
           std::memcmp(outcome.d.data(), shortcut.right.data(), outcome.d.size()) == 0;
  };
  int64_t right_runs = 0;
  while (right_runs < c.runs && is_right(right_runs)) ++right_runs;
  Result& first = outcomes.front().result;
  if (right_runs == c.runs) first.checked_outputs = c.problem.outputs();
  if (right_runs == c.runs || first.status == Status::refused || first.status == Status::unrunnable) return first;
  Trial trial = prepare(c, numerics_of(c), make_operands(c.problem, c.inputs));
  return conclude(trial, std::move(outcomes));
}

// Every run is judged against the same proof, so runs that merely round differently are no finding.
Result Runner::conclude(Trial& trial, std::vector<Outcome> outcomes) {
  constexpr int64_t kEnoughFailures = 12;
  const auto result_of = [&](int64_t run) {
    return conclude_one_run(trial, std::move(outcome_of(run, trial.c, trial.job, outcomes)));
  };
  Result first = result_of(0);
  if (first.status == Status::refused || first.status == Status::unrunnable) return first;
  int64_t failures = first.failed() ? 1 : 0;
  for (int64_t run = 1; run < trial.c.runs; ++run) {
    // Hangs and crashes are slow to repeat, and what has failed every time so far is no intermittent failure.
    if (failures == run && (run == kEnoughFailures || first.kind == Kind::hang)) return first;
    Result again = result_of(run);
    failures += again.failed() ? 1 : 0;
    if (again.failed() && !first.failed()) first = std::move(again);
  }
  if (failures > 0 && failures < trial.c.runs) {
    first.reason =
        fmt::format("{} of {} runs failed ({}): {}", failures, trial.c.runs, name_of(first.kind), first.reason);
    first.kind = Kind::nondeterministic;
  }
  return first;
}

Result Runner::conclude_one_run(Trial& trial, Outcome outcome) {
  const LineCoverage lines = outcome.result.lines;
  Judged judged = judge_outcome(trial, std::move(outcome));
  if (judged.verdict.wrong > 0) {
    classify_mismatch(trial, judged);
  } else if (judged.verdict.suspect > 0) {
    settle_suspects(trial, judged);
  }
  Result& result = judged.result;
  if (emulates_gpu_ && result.failed()) classify_garbage(trial, result);
  result.lines = lines;
  result.checked_outputs = judged.verdict.checked + judged.verdict.wrong;
  result.unchecked_outputs = judged.verdict.unchecked + judged.verdict.suspect;
  if (result.status == Status::passed && result.checked_outputs == 0 && result.unchecked_outputs > 0) {
    result.status = Status::unchecked;
    result.reason = "the error bound admits zero for every output";
  }
  return std::move(result);
}

Runner::Judged Runner::judge_outcome(const Trial& trial, Outcome outcome) {
  Judged judged{.result = std::move(outcome.result)};
  if (judged.result.status != Status::passed) return judged;
  const PackedTensor& sent = trial.job.tensors[kD];
  judged.seen = unpack_output(sent.layout, outcome.d);
  if (trial.c.problem.d.pad > 0) {
    if (const std::optional<size_t> offset = changed_padding(sent, std::move(outcome.d))) {
      judged.result = Result::failure(Kind::out_of_bounds,
                                      fmt::format("the kernel wrote at offset {} of D, which is padding", *offset));
      return judged;
    }
  }
  judged.verdict = judge(trial.expected, judged.seen);
  return judged;
}

// A wrong output is `unwritten` where it follows the prefill, twice over.
void Runner::classify_mismatch(const Trial& trial, Judged& judged) {
  const Problem& p = trial.c.problem;
  judged.result = mismatch(p, judged.verdict, "");
  if (p.c_mode == CMode::in_place || trial.numerics.needs_zeroed_output) return;

  const std::vector<double> first = prefill(format_of(p.d.type), trial.expected, false);
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < std::ssize(first); ++i) {
    if (same(judged.seen[i], first[i]) && !trial.expected[i].admits(first[i])) kept.push_back(i);
  }
  if (kept.empty()) return;

  const std::vector<double> second = prefill(format_of(p.d.type), trial.expected, true);
  Job job = trial.job;
  job.tensors[kD] = pack_output(p, second);
  const Outcome outcome = execute(job);
  if (outcome.result.status != Status::passed) return;
  const std::vector<double> seen = unpack_output(job.tensors[kD].layout, outcome.d);
  std::erase_if(kept, [&](int64_t i) { return seen[i] != second[i]; });
  if (kept.empty()) return;
  judged.result = Result::failure(
      Kind::unwritten, fmt::format("{} of {} outputs were never written", kept.size(), p.outputs()),
      fmt::format("the first is {}, and the last {}", name_output(p, kept.front()), name_output(p, kept.back())));
}

void Runner::classify_garbage(const Trial& trial, Result& result) {
  // A hang costs too much to run again, and a race stops the kernel whatever its data.
  if (result.kind == Kind::hang || result.kind == Kind::race) return;
  if (!depends_on_garbage(trial.job, execute(trial.job), [this](const Job& job) { return execute(job); })) return;
  result.kind = Kind::uninitialized;
  result.detail = result.reason + (result.detail.empty() ? "" : "\n") + result.detail;
  result.reason = "the result depends on a register, or on shared or scratch memory, that was never written";
}

void Runner::locate(const Case& c, Result& result) {
  if (!result.failed() || result.kind != Kind::uninitialized) return;
  const Trial trial = prepare(c, numerics_of(c), make_operands(c.problem, c.inputs));
  const Result use = locate_garbage(trial.job, [this](const Job& job) { return execute(job); });
  if (!use.failed() || use.kind != Kind::uninitialized) return;
  result.reason = use.reason;
  result.detail = use.detail + "\n" + result.detail;
}

void Runner::settle_suspects(const Trial& trial, Judged& judged) {
  std::optional<Result> other_failure;
  const std::optional<SliceVerdict> proof =
      confirm_in_slices(trial.operands, [&](const Operands& part) -> std::optional<Verdict> {
        const Trial slice = prepare(trial.c, trial.numerics, part);
        Judged sliced = judge_outcome(slice, execute(slice.job));
        if (sliced.result.failed()) other_failure = sliced.result;
        return sliced.result.status == Status::passed ? std::optional(sliced.verdict) : std::nullopt;
      });
  if (proof) {
    judged.result =
        mismatch(trial.c.problem, proof->verdict,
                 fmt::format(", with A zero outside {} of the k (one is {})", proof->terms, proof->first_k));
  } else if (other_failure) {
    judged.result = *other_failure;
  } else {
    judged.result.status = Status::unchecked;
    judged.result.reason = "sums beyond the declared window were inexact, and no slice of K was wrong";
  }
}

std::string Runner::zeroing_hint(const Case& c) {
  for (const bool output : {true, false}) {
    Numerics numerics = numerics_of(c);
    bool& zeroed = output ? numerics.needs_zeroed_output : numerics.needs_zeroed_workspace;
    if (zeroed) continue;
    zeroed = true;
    Trial trial = prepare(c, numerics, make_operands(c.problem, c.inputs));
    if (conclude(trial, {}).status != Status::passed) continue;
    return fmt::format(
        "It passes with {} zeroed. If the kernel is meant to need that, declare the numerics key needs_zeroed_{}.",
        output ? "D" : "the workspace", output ? "output" : "workspace");
  }
  return {};
}

std::vector<double> Runner::measure(const Case& c, Operands operands, std::optional<double> prefill) {
  Trial trial = prepare(c, numerics_of(c), std::move(operands));
  if (prefill) trial.job.tensors[kD] = pack_output(c.problem, std::vector(c.problem.outputs(), *prefill));
  const Outcome outcome = execute(trial.job);
  if (outcome.result.status != Status::passed) throw CaseEnded(outcome.result);
  return unpack_output(trial.job.tensors[kD].layout, outcome.d);
}

Runner::Examination Runner::examine(const Case& c, const fs::path& trace, bool logs_stores) {
  try {
    if (executor_) builder_.get(c, cancel_);
  } catch (const CaseEnded& ended) {
    const Operands x = make_operands(c.problem, c.inputs);
    Trial unbuilt = fill(c, numerics_of(c), x, expect(c.problem, x, numerics_of(c)), {});
    return {.tensors = std::move(unbuilt.job.tensors), .expected = std::move(unbuilt.expected), .result = ended.result};
  }
  Trial trial = prepare(c, numerics_of(c), make_operands(c.problem, c.inputs));
  JobOptions& options = trial.job.options;
  trace.string().copy(options.trace_path.data(), options.trace_path.size() - 1);
  options.logs_stores = logs_stores;
  Outcome outcome = executor_ ? execute(trial.job) : Outcome{.result = {.status = Status::unrunnable}};
  std::vector<double> seen;
  if (outcome.result.status == Status::passed) seen = unpack_output(trial.job.tensors[kD].layout, outcome.d);
  return {.tensors = std::move(trial.job.tensors),
          .expected = std::move(trial.expected),
          .seen = std::move(seen),
          .result = std::move(outcome.result)};
}

Code Runner::code_of(const Case& c) {
  Code code = TargetHost(target_).code(space_, space_.point_of(c), cancel_);
  for (const std::string& fault : c.faults) apply_fault(code, fault, space_.declaration().faults.at(fault));
  return code;
}

PackedTensor Runner::output_of(const Case& c) {
  const Trial trial = prepare(c, numerics_of(c), make_operands(c.problem, c.inputs));
  Outcome outcome = execute(trial.job);
  if (outcome.result.status != Status::passed) throw CaseEnded(outcome.result);
  return {.layout = trial.job.tensors[kD].layout, .bytes = std::move(outcome.d)};
}

std::string Runner::instruction_of(const Case& c) {
  const std::shared_ptr<const Built> built = builder_.get(c, cancel_);
  return built ? built->instruction : "";
}

}  // namespace tilefuzz
