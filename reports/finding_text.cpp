#include "reports/finding_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "reports/layout.h"

namespace tilefuzz {
namespace {

std::string render_settings(const std::vector<StoredCase::Setting>& settings) {
  std::vector<std::string> words;
  words.reserve(settings.size());
  for (const StoredCase::Setting& setting : settings) words.push_back(setting.key + "=" + setting.value);
  return wrapped(words, " ");
}

std::string render_diagnosis(const Finding::Diagnosis& diagnosis) {
  const bool has_rule = !diagnosis.rule.empty();
  std::string opening = diagnosis.unfinished;
  if (!has_rule && opening.empty()) {
    opening = diagnosis.table.empty() ? "Identity probes come out right, so no rule was found.\n"
                                      : "No simple rule fits. The probes saw:\n";
  }
  return fmt::format("{}{}", opening, fmt::join(has_rule ? diagnosis.rule : diagnosis.table, "\n"));
}

std::string render_boundary(const std::vector<Finding::Edge>& boundary) {
  std::vector<std::string> edges;
  edges.reserve(boundary.size());
  for (const Finding::Edge& edge : boundary) edges.push_back(edge.key + "=" + edge.passes);
  return wrapped(edges, " or ");
}

}  // namespace

std::string render_observation(const Finding& finding) {
  const std::string_view how = finding.execution == Execution::none ? "compiled, not run" : name_of(finding.execution);
  // A compiler's output often begins with the line that was taken as the reason.
  const bool repeats_reason = finding.detail.starts_with(finding.reason);
  std::string text = fmt::format("FINDING: {}\n", finding.title);
  text += labelled("seen", fmt::format("on {} ({}), after {:.1f} s", finding.arch, how, finding.found_after_seconds));
  text += labelled("config", render_settings(finding.inline_case.config()));
  text += labelled("problem", render_settings(finding.inline_case.problem_in_brief()));
  text += labelled("seeded", join_words(finding.inline_case.faults()));
  text += labelled("result", repeats_reason ? finding.detail : finding.reason + "\n" + finding.detail);
  if (finding.diagnosis) text += labelled("why", render_diagnosis(*finding.diagnosis));
  text += labelled("passes at", render_boundary(finding.boundary));
  return text;
}

std::string render_finding(const Finding& finding, const fs::path& out) {
  std::string text = render_observation(finding) + labelled("replay", replay_command_for(finding, out));
  if (!finding.reproducer_path.empty()) text += labelled("reproducer", out / finding.reproducer_path);
  return text;
}

std::string replay_command_for(const Finding& finding, const fs::path& out) {
  return "tilefuzz replay " + for_shell(out / finding.case_path);
}

std::string id_and_title(const std::string& id, const std::string& title) {
  return std::string(trim(id + " " + title));
}

}  // namespace tilefuzz
