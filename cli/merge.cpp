#include "fuzz/campaign/merge.h"

#include <fmt/format.h>

#include <set>

#include "base/errors.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "harness/model/summary_file.h"
#include "reports/finding_text.h"

namespace tilefuzz {
namespace {

bool holds_results(const fs::path& folder) {
  return fs::exists(folder / kSummaryFile) || fs::exists(folder / kProgressFile);
}

bool holds_merge(const fs::path& folder) {
  return !fs::exists(folder / kProgressFile) && read_summary(folder / kSummaryFile).command == RunKind::merge;
}

// A folder with no results of its own stands for those in it. One that is named twice counts once.
std::vector<fs::path> find_runs(const std::vector<std::string>& given, const fs::path& out) {
  std::vector<fs::path> folders;
  std::set<fs::path> seen{fs::weakly_canonical(fs::absolute(out) / "")};
  for (const fs::path folder : given) {
    if (fs::is_regular_file(folder))
      throw BadInput(fmt::format("{} is a file, and merge takes the folders that campaigns wrote", folder.string()));
    std::set<fs::path> inner;
    if (fs::is_directory(folder) && !holds_results(folder)) {
      for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (holds_results(entry.path())) inner.insert(entry.path());
      }
    }
    for (const fs::path& each : inner.empty() ? std::set{folder} : inner) {
      const bool is_new = seen.insert(fs::weakly_canonical(fs::absolute(each) / "")).second;
      if (is_new) folders.push_back(each);
      // An earlier merge may be among the folders, but a campaign's own summary must not be replaced.
      if (!is_new && holds_results(each) && fs::exists(out) && fs::equivalent(each, out) && !holds_merge(each))
        throw BadInput(fmt::format("--out {} holds a campaign's own results. Choose another folder.", out.string()));
    }
  }
  if (folders.empty()) throw BadInput("there is nothing to merge but --out itself");
  return folders;
}

}  // namespace

int merge_command(const std::vector<std::string>& folders, const std::string& out) {
  const std::vector<fs::path> runs = find_runs(folders, out);
  require_writable_folder(out, "--out");
  const Summary summary = merge_runs(runs, out);
  for (const Finding& finding : summary.findings) fmt::print("{}\n", render_finding(finding, out));
  finish_run(summary, out);
  return conclude_campaign(summary);
}

}  // namespace tilefuzz
