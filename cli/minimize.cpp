#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/options.h"
#include "cli/results.h"
#include "cli/saved_cases.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/diagnosis/explain.h"
#include "fuzz/triage/triage.h"
#include "reports/layout.h"
#include "reports/status_line.h"

namespace tilefuzz {
namespace {

class Progress {
 public:
  Progress(const Space& space, Clock::time_point started) : space_(space), started_(started) {}

  void count(const Case& tried) {
    ++cases_;
    configs_.insert(space_.build_key_at(space_.point_of(tried)));
    const double seconds = seconds_since(started_);
    status_.show(fmt::format("{:5.0f}s  {} tried, over {}", seconds, counted(cases_, "case"),
                             counted(std::ssize(configs_), "config")),
                 seconds);
  }

 private:
  const Space& space_;
  Clock::time_point started_;
  StatusLine status_{stderr};
  int64_t cases_ = 0;
  std::set<std::string> configs_;
};

}  // namespace

int minimize_command(const std::string& path, const RunOptions& options) {
  const Clock::time_point started = Clock::now();
  parse_duration(options.watchdog, "--watchdog");
  if (fs::is_directory(path)) throw BadInput(fmt::format("{} is a folder, and minimize takes one case file", path));
  const SavedCases cases({path}, options.device);
  const fs::path out = options.out.empty() ? kDefaultOut : options.out;
  require_writable_folder(out, "--out");

  const Descriptor journal_file = Descriptor::anonymous_file();
  Journal journal(journal_file.fd());
  const auto shrink = [&](Session& session, const SavedCase& saved, const Result& result) {
    Intake intake(session.space, journal, saved.c.target, {.out = out, .execution = session.device.execution()});
    Progress progress(session.space, started);
    Triage triage(session.runner, session.space, journal, intake,
                  {.time_for_each = std::chrono::hours(24),
                   .explain = explain,
                   .is_wanted = [](const Case&) { return false; },
                   .on_tried = [&](const Case& c) { progress.count(c); }});
    for (Failure& failure : intake.take(saved.c, result, seconds_since(started))) triage.handle(failure, interrupted);
  };
  const TargetSummary target = run_group(cases.groups().front(), options, shrink);

  Summary summary = make_summary(RunKind::minimize, seconds_since(started), {target});
  summary.findings = journal.new_findings();
  for (const Finding& finding : summary.findings) report_finding(finding, out);
  if (summary.findings.empty()) fmt::print("The case does not fail, so there is nothing to minimize.\n");
  finish_run(summary, out);
  return exit_code_of_replay(summary);
}

}  // namespace tilefuzz
