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
  if (!diagnosis.holds_for_case) opening = fmt::format("At {}, which fails too:\n", diagnosis.fitted_on);
  if (!has_rule && opening.empty()) {
    opening = diagnosis.table.empty() ? "Identity probes come out right, so no rule was found.\n"
                                      : "No simple rule fits. The probes saw:\n";
  }
  return fmt::format("{}{}", opening, fmt::join(has_rule ? diagnosis.rule : diagnosis.table, "\n"));
}

std::string render_boundary(const std::vector<Finding::Edge>& boundary) {
  std::vector<std::string> edges;
  edges.reserve(boundary.size());
  for (const Finding::Edge& edge : boundary) edges.push_back(render_edge(edge));
  return wrapped(edges, " or ");
}

}  // namespace

std::string render_edge(const Finding::Edge& edge) {
  std::string with;
  for (const auto& [key, value] : edge.with) with += fmt::format(" {}={}", key, value);
  return fmt::format("{}={}{}", edge.key, edge.passes, with.empty() ? "" : " (with" + with + ")");
}

std::string render_tested(const Finding& finding) {
  std::string text;
  for (const Trigger& trigger : finding.scope.measured.value_or(Measured{}).triggers) {
    std::string conditions = join_words(trigger.conditions);
    std::erase(conditions, '\'');
    text += fmt::format("{} of {} fail{}", trigger.failed_inside,
                        counted(trigger.failed_inside + trigger.passed_inside, "case"),
                        conditions.empty() ? "" : " where " + conditions);
    const int64_t outside = trigger.failed_outside + trigger.passed_outside;
    text += outside == 0 ? "\n" : fmt::format("; {} of {} elsewhere\n", trigger.failed_outside, outside);
  }
  if (!finding.pinned.empty()) text += fmt::format("only within --set: {}\n", fmt::join(finding.pinned, " "));
  return text;
}

std::string render_first_sight(const Finding& finding, const fs::path& out) {
  std::string text = fmt::format("A case has failed, after {:.1f} s: {}\n", finding.found_after_seconds, finding.title);
  text += labelled("config", render_settings(finding.inline_case.config()));
  text += labelled("problem", render_settings(finding.inline_case.problem_in_brief()));
  return text + labelled("saved", (out / finding.case_path).string() + ", until it has been shrunk");
}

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
  const std::string diagnosis = finding.diagnosis ? render_diagnosis(*finding.diagnosis) : "";
  text += labelled("why", finding.why + "\n" + diagnosis);
  text += labelled("tested", render_tested(finding));
  text += labelled("passes at", render_boundary(finding.boundary));
  return text;
}

std::string render_finding(const Finding& finding, const fs::path& out) {
  std::string text = render_observation(finding) + labelled("replay", replay_command_for(finding, out));
  if (!finding.original_path.empty()) text += labelled("original", out / finding.original_path);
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
