#include "reports/html.h"

#include <nlohmann/json.hpp>

#include "harness/model/evidence.h"
#include "harness/model/summary_file.h"
#include "reports/coverage.h"
#include "reports/finding_text.h"
#include "reports/gaps.h"
#include "reports/templates.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

// With no "<" in it, no text can end the script element. The page sets text only as text.
std::string render_page(const Json& data) {
  std::string json;
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace))
    json += c == '<' ? "\\u003c" : std::string(1, c);
  return fill_template("page.html",
                       {{"STYLE", fill_template("page.css")}, {"SCRIPT", fill_template("page.js")}, {"DATA", json}});
}

// What the page shows of a finding, beside its entry in the summary.
Json extras_for(const Finding& finding, const fs::path& out) {
  constexpr size_t kLongestDetail = 8000;
  const Json c = finding.inline_case.empty() ? Json::object() : finding.inline_case.json();
  const Json evidence = read_evidence(finding, out);
  std::vector<std::string> passes_at(finding.boundary.size());
  std::ranges::transform(finding.boundary, passes_at.begin(), render_edge);
  return {{"tested", render_tested(finding)},
          {"passes_at", passes_at},
          {"config", c.value("config", Json::object())},
          {"problem", c.value("problem", Json::object())},
          {"faults", finding.inline_case.faults()},
          {"outputs", evidence.value("outputs", Json())},
          {"no_reproducer", evidence.value("recording", Json::object()).value("lacks", "")},
          {"replay", replay_command_for(finding, out)},
          {"detail", finding.detail.substr(0, kLongestDetail)}};
}

}  // namespace

std::string render_report(const Summary& summary, const fs::path& out) {
  Json shown = to_json(summary);
  for (size_t i = 0; i < summary.findings.size(); ++i) {
    Json& entry = shown["findings"][i];
    entry.erase("inline_case");
    entry.update(extras_for(summary.findings[i], out));
  }
  for (size_t i = 0; i < summary.targets.size(); ++i) {
    const TargetSummary& target = summary.targets[i];
    std::vector<std::string> hazards(target.hazards.size());
    std::ranges::transform(target.hazards, hazards.begin(), render_hazard);
    shown["targets"][i].update(
        {{"hazards", hazards},
         {"time_by_size", target.sizes ? split(render_sizes(target), '\n') : std::vector<std::string>{}},
         {"not_tested", list_not_tested(target, has_coverage(summary))}});
    shown["targets"][i]["coverage"]["files"] = source_excerpts(target.coverage, out);
  }
  return render_page({{"view", "report"}, {"summary", shown}, {"gaps", list_not_checked(summary)}});
}

std::string render_map_page(const std::string& view, const Json& map) {
  return render_page({{"view", view}, {"map", map}});
}

}  // namespace tilefuzz
