#include "reports/markdown.h"

#include <fmt/format.h>

#include "reports/finding_text.h"
#include "reports/gaps.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

// As text, on one line.
std::string as_markdown(const std::string& raw) {
  std::string text;
  for (const char c : raw) {
    if (std::string_view("\\`*_[]<>|&~$").find(c) != std::string_view::npos) text += '\\';
    text += c == '\n' ? ' ' : c;
  }
  return text;
}

std::string fenced(const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}\n{1}{0}\n", fence, text);
}

std::string render_targets(const std::vector<TargetSummary>& targets) {
  std::string text = "| target | cases | configs | failed | refused | unrunnable |\n|---|--:|--:|--:|--:|--:|\n";
  for (const TargetSummary& target : targets) {
    text += fmt::format("| {} | {} | {} | {} | {} | {} |\n", as_markdown(render_target_and_device(target)),
                        target.cases, target.configs, target.failed, target.refused, target.unrunnable);
  }
  for (const TargetSummary& target : targets) {
    for (const Hazard& hazard : target.hazards)
      text += fmt::format("\nHazard: {}\n", as_markdown(render_hazard(hazard)));
    for (const std::string& note : target.notes) text += fmt::format("\nNote: {}\n", as_markdown(note));
  }
  return text;
}

std::string render_not_tested(const Summary& summary) {
  std::string text;
  for (const TargetSummary& target : summary.targets) {
    const std::vector<std::string> gaps = list_not_tested(target, has_coverage(summary));
    if (!gaps.empty()) text += fmt::format("\n### Not tested in {}\n\n", as_markdown(render_target_and_device(target)));
    for (const std::string& gap : gaps) text += fmt::format("- {}\n", as_markdown(gap));
  }
  return text;
}

std::string render_known(const std::vector<KnownOutcome>& outcomes) {
  if (outcomes.empty()) return {};
  std::string text = "\n### Known findings\n\n| finding | in this run | note |\n|---|---|---|\n";
  for (const KnownOutcome& outcome : outcomes) {
    const KnownFinding& known = outcome.known;
    std::string status = outcome.status == KnownStatus::fails ? "still fails" : "**no longer fails**";
    if (outcome.status == KnownStatus::unchecked) status = "not checked: " + as_markdown(outcome.why_unchecked);
    text += fmt::format("| {} | {} | {} |\n", as_markdown(id_and_title(known.id, known.title)), status,
                        as_markdown(known.note));
  }
  return text;
}

}  // namespace

std::string render_markdown(const Summary& summary, const fs::path& out) {
  constexpr size_t kMostBytes = 500'000;  // GitHub shows no summary of over 1 MiB.
  const std::vector<std::string> not_checked = list_not_checked(summary);
  std::string text = fmt::format("## tilefuzz: {}{}\n\n", render_headline(summary),
                                 not_checked.empty() ? "" : "; not all was checked");
  for (const std::string& sentence : not_checked) text += fmt::format("**Not checked:** {}\n\n", as_markdown(sentence));
  if (summary.against) {
    for (const DeviceComparison::Entry& each : summary.against->different)
      text += fmt::format("**Differs on the second device:** {}\n\n", as_markdown(each.case_path));
  }
  text += render_targets(summary.targets);
  for (const Finding& finding : summary.findings) {
    text += fmt::format("\n### {}\n\n", as_markdown(finding.title));
    text += text.size() < kMostBytes ? fenced(render_finding(finding, out)) : "See report.html.\n";
  }
  return text + render_known(summary.known) + render_not_tested(summary);
}

}  // namespace tilefuzz
