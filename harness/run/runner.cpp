#include "harness/run/runner.h"

#include <fmt/format.h>

#include "harness/compile/check_kernels.h"
#include "harness/model/size_limits.h"
#include "harness/target/wire.h"

namespace tilefuzz {
namespace {

constexpr uint64_t kRoomForLines = uint64_t{8} << 20;
constexpr uint64_t kRoomForLaunches = uint64_t{32} << 10;

// Far more than any kernel needs, even one that pads every dimension and spends an instruction on each product.
int64_t instruction_budget(const Problem& p) {
  constexpr int64_t kPadding = 64;
  const int64_t rows = p.sum_rows() + kPadding * std::max(p.b_matrices(), p.d_matrices());
  const double products = static_cast<double>(rows) * static_cast<double>((p.n + kPadding) * (p.k + kPadding));
  return 20'000'000 + 2 * static_cast<int64_t>(std::min(products, 0x1p60));
}

// A slow kernel has not hung, and nor has a target that repacks gigabytes on the host.
double patience_for(const Problem& p) {
  return std::ceil(std::max({1.0, count_products(p) * 0x1p-38, count_elements(p) * 0x1p-28}));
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

Result Runner::run(const Case& c) {
  try {
    Trial trial = prepare(c);
    if (compiles_only()) return {.code = trial.inspection()};
    Outcome outcome = execute(trial.job());
    return judge(trial, {&outcome, 1});
  } catch (const CaseEnded& ended) {
    return with_symptoms(ended.result);
  }
}

std::vector<Result> Runner::run(std::span<const Case> cases) {
  std::vector<Result> results(cases.size());
  if (compiles_only() || cases.size() == 1) {
    std::ranges::transform(cases, results.begin(), [this](const Case& c) { return run(c); });
    return results;
  }
  // On a GPU the runs of a case are all one job, and a few of them are cheaper in the batch than after it.
  const auto runs_in_batch = [&](const Case& c) { return emulates_gpu_ || c.runs > 3 ? 1 : c.runs; };

  std::vector<Trial> trials;
  trials.reserve(cases.size());
  with_executor([&] { executor_->begin(cancel_); });
  for (const Case& c : cases) {
    try {
      Trial& trial = trials.emplace_back(prepare(c));
      for (int64_t run = 0; run < runs_in_batch(c); ++run) with_executor([&] { executor_->add(trial.job(), cancel_); });
      if (runs_in_batch(c) == c.runs) trial.release_inputs();
    } catch (const CaseEnded& ended) {
      results[&c - cases.data()] = with_symptoms(ended.result);
    }
  }
  std::vector<Outcome> outcomes = with_executor([&] { return executor_->end(cancel_); });

  std::span<Outcome> rest = outcomes;
  for (Trial& trial : trials) {
    const int64_t runs = runs_in_batch(trial.c());
    for (const Outcome& outcome : rest.first(runs)) note_coverage(outcome, trial.code());
    results[&trial.c() - cases.data()] = judge(trial, rest.first(runs));
    rest = rest.subspan(runs);
  }
  return results;
}

std::set<std::string> Runner::keys_read() {
  std::set<std::string> names = builder_.keys_read();
  if (executor_) names.merge(space_.names_of(executor_->keys_read()));
  return names;
}

Numerics Runner::numerics_of(const Case& c) const { return space_.numerics_at(space_.point_of(c), c.problem); }

const std::string& Runner::why_no_device_check() {
  if (why_no_device_check_) return *why_no_device_check_;
  if (gpu_bytes_ == 0 || compiles_only()) return why_no_device_check_.emplace("only a GPU takes more");
  try {
    check_kernels_ = build_check_kernels(space_.arch(), cancel_);
    return why_no_device_check_.emplace();
  } catch (const CannotCheck& error) {
    return why_no_device_check_.emplace(fmt::format("the GPU's own check needs a compiler, and {}", error.what()));
  } catch (const CaseEnded& error) {
    return why_no_device_check_.emplace(fmt::format("the GPU's own check does not compile: {}", error.what()));
  }
}

void Runner::require_host_size(const Case& c) {
  if (check_host_size(c.problem).empty()) return;
  const std::string& why = why_no_device_check();
  throw CaseEnded(Status::unrunnable, "it is too large for the host to check" + (why.empty() ? "" : ": " + why));
}

Trial Runner::prepare(const Case& c, const Numerics& numerics) {
  if (!is_for_device_check(c) || !why_no_device_check().empty()) {
    require_host_size(c);
    return {c, numerics, job_for(c, numerics)};
  }
  if (const double bytes = count_bytes(c.problem); bytes > gpu_bytes_) {
    throw CaseEnded(Status::unrunnable,
                    fmt::format("it is too large: its operands take {:.1f} GiB, and the GPU has {:.1f}",
                                bytes * 0x1p-30, gpu_bytes_ * 0x1p-30));
  }
  return {c, numerics, job_for(c, numerics), SeededTrial(c, numerics, check_kernels_)};
}

Trial Runner::prepare_on_host(const Case& c, std::optional<Operands> operands) {
  require_host_size(c);
  const Numerics numerics = numerics_of(c);
  return {c, numerics, job_for(c, numerics), std::move(operands)};
}

Job Runner::job_for(const Case& c, const Numerics& numerics) {
  if (cancel_ && cancel_()) throw Cancelled{};
  return {.point = pack_point(space_.point_of(c)),
          .code = build(c),
          .options = {.placement = c.placement,
                      .schedule = {.seed = c.schedule_seed,
                                   .instruction_budget = instruction_budget(c.problem),
                                   .sm_count = sm_count(c)},
                      .zero_workspace = numerics.needs_zeroed_workspace || numerics.reuses_workspace,
                      .calls_twice = numerics.reuses_workspace,
                      .padding_rows = numerics.padding_rows,
                      .collects_reports = emulates_gpu_,
                      .coverage_room = coverage_ == nullptr ? 0
                                       : emulates_gpu_      ? kRoomForLines
                                                            : kRoomForLaunches,
                      .patience = patience_for(c.problem)}};
}

Outcome Runner::execute(const Job& job) {
  Outcome outcome = with_executor([&] {
    executor_->begin(cancel_);
    executor_->add(job, cancel_);
    return std::move(executor_->end(cancel_).front());
  });
  note_coverage(outcome, job.code.get());
  return outcome;
}

void Runner::note_coverage(const Outcome& outcome, const Built* code) {
  if (coverage_ == nullptr) return;
  const Sources of_library({}, target_.folder);
  coverage_->add(outcome.coverage, code != nullptr ? code->sources : of_library);
}

Result Runner::judge(Trial& trial, std::span<Outcome> outcomes) {
  const Rerun rerun{.execute = [this](const Job& job) { return execute(job); },
                    .emulates_gpu = emulates_gpu_,
                    .is_strict = is_strict_};
  return judge_runs(trial, outcomes, rerun);
}

}  // namespace tilefuzz
