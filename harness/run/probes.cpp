#include "harness/run/probes.h"

#include <fmt/format.h>

#include "harness/model/size_limits.h"
#include "harness/run/causes.h"

namespace tilefuzz {
namespace {

Outputs run_to_the_end(Runner& runner, const Job& job) {
  Outcome outcome = runner.execute(job);
  if (outcome.result.status != Status::passed) throw CaseEnded(outcome.result);
  return std::move(outcome.outputs);
}

// Operands that are all zero have no bit set but in their padding.
void zero_padding(Job& job, const Problem& problem) {
  const ByRole<PackedTensor> only_padding = pack_inputs(problem, Operands(problem));
  for (const Role role : {kA, kB, kC}) {
    std::vector<std::byte>& bytes = job.tensors[role].bytes;
    std::ranges::transform(bytes, only_padding[role].bytes, bytes.begin(), std::bit_xor{});
  }
}

bool has_right_outputs(Runner& runner, const Case& c, const Numerics& numerics) {
  Trial trial = runner.prepare(c, numerics);
  const Result result = runner.judge(trial, {});
  const auto has_site = [](const Symptom& symptom) { return !symptom.site.empty(); };
  return result.judged() && std::ranges::all_of(result.symptoms, has_site);
}

Examination examination_of(Trial& trial, const Outcome& outcome) {
  Examination run{.tensors = trial.job().tensors, .expected = trial.expected(), .result = outcome.result};
  if (outcome.result.status == Status::passed) run.seen = unpack_output(run.tensors[kD].layout, outcome.outputs[kD]);
  return run;
}

}  // namespace

Outputs outputs_after(Runner& runner, const Case& c) { return run_to_the_end(runner, runner.prepare_on_host(c).job()); }

std::vector<double> measure(Runner& runner, const Case& c, Operands operands, std::optional<double> prefill,
                            Padding padding) {
  Trial trial = runner.prepare_on_host(c, std::move(operands));
  if (padding == Padding::zeros) zero_padding(trial.job(), c.problem);
  PackedTensor& d = trial.job().tensors[kD];
  if (prefill) d.bytes = pack_uniform_output(d.layout, *prefill);
  return unpack_output(d.layout, run_to_the_end(runner, trial.job())[kD]);
}

std::vector<double> measure_all(Runner& runner, const Case& c, Operands operands) {
  Trial trial = runner.prepare_on_host(c, std::move(operands));
  return unpack_outputs(c.problem, run_to_the_end(runner, trial.job()));
}

Examination examine(Runner& runner, const Case& c, const fs::path& trace, bool logs_stores) {
  if (const std::string excess = check_host_size(c.problem); !excess.empty())
    throw BadInput("the case is too large to show output by output: " + excess);
  try {
    Trial trial = runner.prepare_on_host(c);
    if (runner.compiles_only()) return examination_of(trial, {.result = {.status = Status::unrunnable}});
    JobOptions& options = trial.job().options;
    trace.string().copy(options.trace_path.data(), options.trace_path.size() - 1);
    options.logs_stores = logs_stores;
    return examination_of(trial, runner.execute(trial.job()));
  } catch (const CaseEnded& ended) {
    Trial unbuilt(c, runner.numerics_of(c), {});
    return examination_of(unbuilt, {.result = ended.result});
  }
}

Examination examine_samples(Runner& runner, const Case& c, const fs::path& trace, bool has_wrong_outputs) {
  try {
    Trial trial = runner.prepare(c);
    Job& job = trial.job();
    std::vector<SeededTrial::Sample> samples;
    if (has_wrong_outputs) samples = trial.seeded()->suspect_samples(runner.execute(job).check);
    std::ranges::copy(trial.seeded()->watched_samples({}), std::back_inserter(samples));
    trace.string().copy(job.options.trace_path.data(), job.options.trace_path.size() - 1);
    Examination run{.tensors = job.tensors, .result = runner.execute(job).result, .seeded = job.seeded};
    for (const SeededTrial::Sample& sample : samples) {
      if (std::ranges::count(run.indices, sample.index) > 0) continue;
      run.indices.push_back(sample.index);
      run.expected.push_back(sample.expected);
    }
    return run;
  } catch (const CaseEnded& ended) {
    return {.result = ended.result};
  }
}

std::optional<WrongRows> find_wrong_rows(Runner& runner, const Case& c) {
  Trial trial = runner.prepare(c);
  const Outcome outcome = runner.execute(trial.job());
  if (outcome.result.status != Status::passed) throw CaseEnded(outcome.result);
  WrongRows wrong;
  if (trial.seeded() != nullptr) {
    const seeded::Report& report = outcome.check;
    const auto span = [](uint64_t count, uint64_t first, uint64_t last) {
      return WrongRows::Span{static_cast<int64_t>(count), static_cast<int64_t>(first), static_cast<int64_t>(last)};
    };
    wrong = {.rows = span(report.wrong_rows, ~report.first_row, report.last_row),
             .cols = span(report.ends[0].wrong, ~report.ends[0].first >> 32, report.ends[0].last >> 32)};
  } else {
    const auto take_in = [](WrongRows::Span& span, int64_t index) {
      if (span.count == 0) span.first = index;
      if (span.count == 0 || index != span.last) ++span.count;
      span.last = index;
    };
    const std::vector<double> seen = unpack_output(layout_of(kD, c.problem), outcome.outputs[kD]);
    for (int64_t i = 0; i < std::ssize(seen); ++i) {
      const Expected& e = trial.expected()[i];
      if (e.admits(seen[i]) && (!e.aims_exact || std::abs(seen[i] - e.value) <= e.slack)) continue;
      take_in(wrong.rows, i / c.problem.d_cols());
      if (wrong.rows.count == 1) take_in(wrong.cols, i % c.problem.d_cols());
    }
  }
  return wrong.cols.count > 0 ? std::optional(wrong) : std::nullopt;
}

std::string zeroing_hint(Runner& runner, const Case& c) {
  if (Numerics once = runner.numerics_of(c); std::exchange(once.reuses_workspace, false)) {
    once.needs_zeroed_workspace = true;
    if (has_right_outputs(runner, c, once)) {
      return "Its first call is right. This is the second, which finds the workspace as the first left it.";
    }
  }
  for (const bool output : {true, false}) {
    Numerics numerics = runner.numerics_of(c);
    bool& zeroed = output ? numerics.needs_zeroed_output : numerics.needs_zeroed_workspace;
    if (zeroed || (!output && numerics.reuses_workspace)) continue;
    zeroed = true;
    if (!has_right_outputs(runner, c, numerics)) continue;
    return fmt::format(
        "Its outputs are right with {} zeroed. If the kernel is meant to need that, declare the numerics key "
        "needs_zeroed_{}.",
        output ? "D" : "the workspace", output ? "output" : "workspace");
  }
  return {};
}

void locate_uninitialized(Runner& runner, const Case& c, Symptom& symptom) {
  if (symptom.kind != Kind::uninitialized) return;
  const Result use = locate_garbage(runner.prepare(c).job(), [&](const Job& job) { return runner.execute(job); });
  if (!use.failed() || use.kind != Kind::uninitialized) return;
  symptom.reason = use.reason;
  symptom.detail = use.detail + "\n" + symptom.detail;
}

}  // namespace tilefuzz
