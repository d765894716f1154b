#include "cli/results.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "harness/model/summary_file.h"
#include "reports/coverage.h"
#include "reports/finding_text.h"
#include "reports/gaps.h"
#include "reports/html.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/reproducer.h"
#include "reports/terminal.h"

namespace tilefuzz {

void write_reproducer(const Finding& finding, const fs::path& out) {
  if (finding.reproducer_path.empty()) return;
  const fs::path path = out / finding.reproducer_path;
  fs::create_directories(path.parent_path());
  write_file(path, render_reproducer(finding, out));
}

void report_first_sight(const Finding& finding, const fs::path& out) {
  fmt::print("\n{}\n", render_first_sight(finding, out));
  static_cast<void>(std::fflush(stdout));
}

void report_finding(const Finding& finding, const fs::path& out) {
  fmt::print("\n{}\n", render_finding(finding, out));
  static_cast<void>(std::fflush(stdout));
  write_reproducer(finding, out);
}

void write_results(const Summary& summary, const fs::path& out) {
  write_summary(summary, out / kSummaryFile);
  for (const TargetSummary& target : summary.targets) {
    for (const Hazard& hazard : target.hazards)
      save_text(out / hazard.case_path(), hazard.first_case.text(), hazard.site.text);
  }
  write_known_file(summary.known_afterwards(), out / "known.json");
  write_file(out / "junit.xml", render_junit(summary, out));
  write_file(out / "summary.md", render_markdown(summary, out));
  if (has_coverage(summary)) write_file(out / "coverage.lcov", render_lcov(summary, out));
  write_file(out / "report.html", render_report(summary, out));
}

void finish_run(const Summary& summary, const fs::path& out) {
  fmt::print("{}", render_summary(summary));
  if (!out.empty()) write_results(summary, out);
}

int conclude_campaign(const Summary& summary) {
  static_cast<void>(std::fflush(stdout));
  const std::vector<std::string> not_checked = list_not_checked(summary);
  for (const std::string& sentence : not_checked) fmt::print(stderr, "tilefuzz: {}\n", sentence);
  if (!summary.findings.empty()) return kFindings;
  return not_checked.empty() ? kClean : kCannotCheck;
}

int exit_code_of_replay(const Summary& summary) {
  const DeviceComparison against = summary.against.value_or(DeviceComparison{});
  if (!summary.findings.empty() || !against.different.empty()) return kFindings;
  if (!against.not_compared.empty()) return kCannotCheck;
  const auto is_unchecked = [](const TargetSummary& target) { return target.cases == 0 || target.unrunnable != 0; };
  return std::ranges::any_of(summary.targets, is_unchecked) ? kCannotCheck : kClean;
}

}  // namespace tilefuzz
