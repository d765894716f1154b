#include "fuzz/campaign/merge.h"

#include <fmt/format.h>

#include <set>

#include "base/errors.h"
#include "fuzz/campaign/merge_rules.h"
#include "fuzz/campaign/tally.h"
#include "harness/model/summary_file.h"

namespace tilefuzz {
namespace {

MergedRun describe_run(const Summary& run, const fs::path& folder) {
  MergedRun entry{
      .folder = folder, .cases = run.cases, .seed = run.seed, .shard = run.shard, .interrupted = run.interrupted};
  for (const TargetSummary& target : run.targets) entry.targets.push_back(target.target + " on " + target.arch);
  return entry;
}

class Merger {
 public:
  explicit Merger(fs::path out) : out_(std::move(out)) {}

  void add(const fs::path& folder) {
    const bool was_killed = fs::exists(folder / kProgressFile);
    try {
      Summary run = read_summary(folder / (was_killed ? kProgressFile : kSummaryFile));
      if (was_killed)
        run.damaged_runs.push_back(
            fmt::format("the campaign in {} was killed, or still runs: what it had found is merged", folder.string()));
      if (run.error)
        run.damaged_runs.push_back(fmt::format("the campaign in {} ended early: {}", folder.string(), *run.error));
      add_run(std::move(run), folder);
    } catch (const BadInput& error) {
      summary_.damaged_runs.emplace_back(error.what());
    }
  }

  Summary finish() {
    if (summary_.runs.empty()) throw BadInput("there is nothing to merge: " + summary_.damaged_runs.at(0));
    summary_.findings = fold_findings(findings_);
    return summary_;
  }

 private:
  void add_run(Summary run, const fs::path& folder) {
    summary_.cases += run.cases;
    summary_.seconds = std::max(summary_.seconds, run.seconds);
    // The most lenient, so that no run fails the merge for what it was allowed.
    if (summary_.runs.empty()) summary_.limits = run.limits;
    summary_.limits.unrunnable = std::max(summary_.limits.unrunnable, run.limits.unrunnable);
    summary_.limits.refused = std::max(summary_.limits.refused, run.limits.refused);
    // An earlier merge stands for the runs that went into it.
    if (run.runs.empty()) run.runs.push_back(describe_run(run, folder));
    summary_.runs.insert(summary_.runs.end(), run.runs.begin(), run.runs.end());
    for (const TargetSummary& target : run.targets) {
      merge_into(summary_.targets, target);
      copy_sources(target.coverage, folder);
    }
    for (const std::string& sentence : run.unavailable) add_once(summary_.unavailable, sentence);
    for (const std::string& sentence : run.damaged_runs) add_once(summary_.damaged_runs, sentence);
    for (const KnownOutcome& outcome : run.known) merge_into(summary_.known, outcome);
    for (Finding& finding : run.findings) {
      copy_files(finding, folder);
      findings_.push_back(std::move(finding));
    }
    copy_lookalikes(folder);
  }

  void copy_lookalikes(const fs::path& folder) {
    if (!fs::is_directory(folder / kLookalikesFolder)) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder / kLookalikesFolder)) {
      if (entry.is_regular_file()) write_once(kLookalikesFolder / entry.path().filename(), read_file(entry.path()));
    }
  }

  void copy_sources(const Coverage& coverage, const fs::path& folder) {
    for (const SourceFile& file : coverage.files) {
      const fs::path copy = folder / file.copy_path();
      if (fs::is_regular_file(copy)) write_once(file.copy_path(), read_file(copy));
    }
  }

  void copy_files(Finding& finding, const fs::path& folder) {
    const fs::path case_file = folder / finding.case_path;
    if (fs::is_regular_file(case_file)) {
      write_once(finding.case_path, read_file(case_file));
    } else if (!finding.inline_case.empty()) {
      write_once(finding.case_path, finding.inline_case.text());
    } else {
      summary_.damaged_runs.push_back(case_file.string() + " is missing");
    }
    for (std::string* name : {&finding.original_path, &finding.evidence_path, &finding.reproducer_path}) {
      if (fs::is_regular_file(folder / *name)) {
        write_once(*name, read_file(folder / *name));
      } else {
        name->clear();
      }
    }
  }

  // The first run to have a file of some name keeps it, and its finding is the one that is listed.
  void write_once(const fs::path& name, const std::string& content) {
    const bool is_first = written_.insert(name).second;
    if (!is_first) return;
    fs::create_directories((out_ / name).parent_path());
    write_file(out_ / name, content);
  }

  fs::path out_;
  Summary summary_ = make_summary(RunKind::merge, 0, {});
  std::vector<Finding> findings_;
  std::set<fs::path> written_;
};

}  // namespace

Summary merge_runs(const std::vector<fs::path>& folders, const fs::path& out) {
  Merger merger(out);
  for (const fs::path& folder : folders) merger.add(folder);
  return merger.finish();
}

}  // namespace tilefuzz
