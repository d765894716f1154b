#include "reports/markdown.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/terminal.h"

namespace tilefuzz {
namespace {

// As text, on one line.
std::string escaped(const std::string& raw) {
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

std::string render_targets(const Json& targets) {
  std::string text = "| target | cases | configs | failed | refused | unrunnable |\n|---|--:|--:|--:|--:|--:|\n";
  for (const Json& t : targets) {
    text += "| " + escaped(render_subject(t));
    for (const char* key : {"cases", "configs", "failed", "refused", "unrunnable"}) text += " | " + t[key].dump();
    text += " |\n";
  }
  for (const Json& t : targets) {
    for (const Json& note : t["notes"]) text += fmt::format("\nNote: {}\n", escaped(note));
  }
  return text;
}

}  // namespace

std::string render_markdown(const Json& summary, const fs::path& out) {
  constexpr size_t kMostBytes = 500'000;  // GitHub shows no summary of over 1 MiB.
  const std::vector<std::string> gaps = gaps_in(summary);
  std::string text =
      fmt::format("## tilefuzz: {}{}\n\n", render_headline(summary), gaps.empty() ? "" : "; not all was checked");
  for (const std::string& gap : gaps) text += fmt::format("**Not checked:** {}\n\n", escaped(gap));
  for (const Json& each : summary.value("against", Json::object()).value("different", Json::array()))
    text += fmt::format("**Differs on the second device:** {}\n\n", escaped(each["case"]));
  text += render_targets(summary["targets"]);
  for (const Json& finding : summary["findings"]) {
    text += fmt::format("\n### {}\n\n", escaped(finding["title"]));
    text += text.size() < kMostBytes ? fenced(render_stored_finding(finding, out)) : "See report.html.\n";
  }
  if (!summary.value("known", Json()).empty())
    text += "\n### Known findings\n\n| finding | in this run | note |\n|---|---|---|\n";
  for (const Json& entry : summary.value("known", Json::array())) {
    std::string status = entry["status"] == "fails" ? "still fails" : "**no longer fails**";
    if (entry["status"] == "unchecked") status = "not checked: " + escaped(entry["why"]);
    text += fmt::format("| {} | {} | {} |\n", escaped(render_known(entry)), status, escaped(entry.value("note", "")));
  }
  return text;
}

}  // namespace tilefuzz
