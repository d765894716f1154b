#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/catalog.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/results.h"
#include "cli/saved_cases.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/triage/known.h"
#include "fuzz/triage/replayed.h"
#include "harness/model/evidence.h"
#include "harness/run/comparison.h"
#include "harness/run/recording.h"

namespace tilefuzz {
namespace {

// Compares each case's output with that of a second device.
class SecondDevice {
 public:
  SecondDevice(const std::string& name, double watchdog_seconds)
      : device_(DeviceSpec::find(name)),
        watchdog_seconds_(watchdog_seconds),
        summary_{.device = device_.name(), .execution = device_.execution()} {}

  void compare(Session& first, const SavedCase& saved) {
    Comparison comparison{.outcome = Comparison::Outcome::not_compared,
                          .reason = why_unavailable(first.target, device_)};
    if (comparison.reason.empty()) {
      if (!session_ || session_->target.name != first.target.name)
        session_ = std::make_unique<Session>(first.target, device_, watchdog_seconds_);
      try {
        comparison = compare_devices(first, *session_, saved.c);
      } catch (const Cancelled&) {
        comparison.reason = "the run was interrupted";
      }
    }
    if (comparison.outcome == Comparison::Outcome::equal) {
      ++summary_.equal;
      return;
    }
    const bool differs = comparison.outcome == Comparison::Outcome::different;
    fmt::print("    {}: {}\n", differs ? "DIFFERENT" : "not compared", comparison.reason);
    auto& list = differs ? summary_.different : summary_.not_compared;
    list.push_back({.case_path = saved.path, .reason = comparison.reason});
  }

  [[nodiscard]] const DeviceComparison& summary() const { return summary_; }

 private:
  DeviceSpec device_;
  double watchdog_seconds_;
  std::unique_ptr<Session> session_;
  DeviceComparison summary_;
};

void save_with_reproducer(Runner& runner, const Case& c, Finding& finding, const fs::path& out) {
  save_finding(finding, out);
  try {
    save_evidence(record(runner, c, finding.kind), nullptr, finding, out);
  } catch (const Cancelled&) {
    return;
  }
  write_reproducer(finding, out);
}

}  // namespace

int replay_command(const std::vector<std::string>& paths, const RunOptions& options, const std::string& against) {
  const Clock::time_point started = Clock::now();
  const double watchdog = parse_duration(options.watchdog, "--watchdog");
  const SavedCases cases(paths, options.device);
  const auto second = against.empty() ? nullptr : std::make_unique<SecondDevice>(against, watchdog);
  if (!options.out.empty()) require_writable_folder(options.out, "--out");

  KnownInReplay known(read_known(options.known));
  std::vector<Finding> findings;
  const auto on_result = [&](Session& session, const SavedCase& saved, const Result& result) {
    if (second) second->compare(session, saved);
    const std::vector<Symptom> news = known.take(saved.c, saved.finding_id, result);
    for (Finding& finding : describe_symptoms(session.space, saved.c, news, session.device.execution())) {
      finding.found_after_seconds = seconds_since(started);
      finding.replayed_from = saved.path;
      if (!options.out.empty()) save_with_reproducer(session.runner, saved.c, finding, options.out);
      findings.push_back(std::move(finding));
    }
  };
  std::vector<TargetSummary> targets;
  for (const CaseGroup& group : cases.groups()) targets.push_back(run_group(group, options, on_result));

  Summary summary = make_summary(RunKind::replay, seconds_since(started), std::move(targets));
  summary.findings = std::move(findings);
  summary.known = known.outcomes();
  if (second) summary.against = second->summary();
  finish_run(summary, options.out);
  return exit_code_of_replay(summary);
}

}  // namespace tilefuzz
