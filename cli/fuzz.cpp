#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/fuzz_plan.h"
#include "cli/interrupt.h"
#include "cli/options.h"
#include "cli/results.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/search/corpus.h"
#include "fuzz/triage/known.h"
#include "harness/compile/cache.h"
#include "harness/model/summary_file.h"
#include "reports/status_line.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

constexpr int64_t kLargest = int64_t{1} << 53;

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() != 2) throw BadInput(fmt::format("--shard '{}' should be I/N, such as 2/4", text));
  const int64_t count = parse_count(parts[1], "--shard's count", 1, Shard::kMost);
  return {.index = parse_count(parts[0], "--shard's index", 0, count), .count = count};
}

CampaignOptions read_options(const FuzzOptions& given) {
  CampaignOptions options{
      .seed = given.seed.empty() ? int64_t{std::random_device()() % 1'000'000'000}
                                 : parse_count(given.seed, "--seed", 0, kLargest),
      .jobs = given.jobs.empty() ? available_cores() : static_cast<int>(parse_count(given.jobs, "--jobs", 1, 1024)),
      .watchdog_seconds = parse_duration(given.run.watchdog, "--watchdog"),
      .stuck_after_seconds = parse_duration(given.stuck_after, "--stuck-after"),
      .is_strict = given.run.strict,
      .corpus = given.corpus,
      .out = given.run.out.empty() ? kDefaultOut : given.run.out};
  options.known = read_known(given.run.known);
  if (!given.max_unrunnable.empty())
    options.limits.unrunnable = parse_percent(given.max_unrunnable, "--max-unrunnable");
  if (!given.max_refused.empty()) options.limits.refused = parse_percent(given.max_refused, "--max-refused");
  if (!given.shard.empty()) options.shard = parse_shard(given.shard);
  if (!given.cases.empty()) options.cases = parse_count(given.cases, "--cases", 1, kLargest);
  if (!given.time.empty() || given.cases.empty())
    options.seconds = parse_duration(given.time.empty() ? "60s" : given.time, "--time");
  if (!given.max_findings.empty())
    options.max_findings = parse_count(given.max_findings, "--max-findings", 1, kLargest);
  return options;
}

std::string message_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    return error.what();
  }
}

// Takes up the findings of a campaign that was killed in the same folder. The lock tells it from one that still runs.
std::optional<Descriptor> resume(const Plan& plan, CampaignOptions& options) {
  std::optional<Descriptor> lock = lock_folder(options.out, false);
  options.keeps_progress = lock.has_value();
  if (!lock)
    fmt::print(stderr, "note: another campaign is writing to {}, and the later summary will replace the earlier\n",
               options.out.string());
  const fs::path file = options.out / kProgressFile;
  if (!lock || !fs::exists(file)) return lock;
  try {
    const Summary killed = read_summary(file);
    for (const Finding& finding : killed.findings) {
      const auto is_its = [&](const Subject& s) {
        return is_same_target(s.target.name, finding.target) && finding.arch == s.devices[0].arch;
      };
      const fs::path c = options.out / finding.case_path;
      if (is_known(options.known, finding.id)) continue;
      if (std::ranges::none_of(plan.subjects, is_its)) {
        fmt::print("The last campaign here was killed. It had found {}\n", c.string());
        continue;
      }
      if (!fs::exists(c) && !finding.inline_case.empty()) {
        fs::create_directories(c.parent_path());
        write_file(c, finding.inline_case.text());
      }
      options.resumed.push_back(finding);
    }
    fmt::print("Resuming a campaign that was killed, with {} of its findings\n", options.resumed.size());
  } catch (const BadInput& error) {
    fmt::print(stderr, "note: {}. The findings of that campaign are in {}\n", error.what(),
               (options.out / "findings").string());
  }
  return lock;
}

}  // namespace

int fuzz_command(const FuzzOptions& given) {
  const Clock::time_point started = Clock::now();
  CampaignOptions options = read_options(given);
  const Plan plan = make_plan(given);
  // Loading the targets counts against the time, but must not leave none.
  if (options.seconds)
    options.seconds = std::max(*options.seconds - seconds_since(started), std::min(*options.seconds, 5.0));
  require_writable_folder(options.out, "--out");
  if (!options.corpus.empty() && !fs::is_directory(options.corpus)) require_writable_folder(options.corpus, "--corpus");
  const std::optional<Descriptor> lock = resume(plan, options);
  TemporaryFolder::remove_abandoned();

  for (const Subject& subject : plan.subjects) {
    fmt::print("Fuzzing {}{}\n", render_target_and_device(subject.summary({})),
               subject.faults.empty() ? "" : ", with the seeded fault " + join_words(subject.faults));
    if (!subject.note.empty()) fmt::print("Note: {}\n", subject.note);
  }
  static_cast<void>(std::fflush(stdout));
  StatusLine status(stderr);
  interrupted();
  CampaignResult result = run_campaign(
      plan.subjects, options,
      {.progress = [&](const TargetSummary& target, double seconds, int64_t findings,
                       bool shrinking) { status.show(render_progress(target, seconds, findings, shrinking), seconds); },
       .seen =
           [&](const Finding& finding) {
             status.clear();
             report_first_sight(finding, options.out);
           },
       .found =
           [&](const Finding& finding) {
             status.clear();
             report_finding(finding, options.out);
           },
       .interrupted = interrupted});
  status.clear();

  trim_cache();
  Summary& summary = result.summary;
  summary.compile_only = given.compile_only;
  summary.unavailable = plan.unavailable;
  // An error that came before anything was judged is all that there is to say.
  if (!result.error || summary.cases != 0) fmt::print("{}", render_summary(summary));
  if (result.error) summary.error = message_of(result.error);
  try {
    write_results(summary, options.out);
    if (options.keeps_progress) fs::remove(options.out / kProgressFile);
  } catch (const std::system_error&) {
    if (!result.error) throw;
  }
  if (result.error) std::rethrow_exception(result.error);

  return conclude_campaign(summary);
}

}  // namespace tilefuzz
