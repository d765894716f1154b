#include "reports/junit.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/finding_text.h"
#include "reports/gaps.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

// XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF, and a compiler's output may not be UTF-8.
std::string escaped(const std::string& raw) {
  std::string text;
  for (const char c : Json::parse(dump(raw)).get<std::string>()) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t';
    text += std::string_view("&<>\"").find(c) != std::string_view::npos ? fmt::format("&#{};", int{c})
                                                                        : std::string(1, is_control ? '?' : c);
  }
  for (const std::string_view noncharacter : {"\uFFFE", "\uFFFF"}) {
    for (size_t at = text.find(noncharacter); at != std::string::npos; at = text.find(noncharacter, at))
      text.replace(at, noncharacter.size(), "?");
  }
  return text;
}

class Suite {
 public:
  void add_pass(const std::string& group, const std::string& name, const std::string& message) {
    add(group, name, fmt::format("<system-out>{}</system-out>", escaped(message)));
  }
  void add_failure(const std::string& group, const std::string& name, const std::string& message,
                   const std::string& text = {}) {
    ++failures_;
    add(group, name, element("failure", message, text));
  }
  void add_error(const std::string& group, const std::string& name, const std::string& message) {
    ++errors_;
    add(group, name, element("error", message));
  }
  void add_skip(const std::string& group, const std::string& name, const std::string& message) {
    ++skipped_;
    add(group, name, element("skipped", message));
  }

  [[nodiscard]] std::string render(double seconds) const {
    const std::string totals = fmt::format(R"(name="tilefuzz" tests="{}" failures="{}" errors="{}" time="{:.2f}")",
                                           tests_, failures_, errors_, seconds);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} skipped=\"{1}\">\n{2}  "
        "</testsuite>\n</testsuites>\n",
        totals, skipped_, body_);
  }

 private:
  static std::string element(std::string_view tag, const std::string& message, const std::string& text = {}) {
    return fmt::format("<{0} message=\"{1}\">{2}</{0}>", tag, escaped(message), escaped(text));
  }

  void add(const std::string& group, const std::string& name, const std::string& content) {
    ++tests_;
    body_ += fmt::format("    <testcase classname=\"tilefuzz.{}\" name=\"{}\">{}</testcase>\n", escaped(group),
                         escaped(name), content);
  }

  int64_t tests_ = 0;
  int64_t failures_ = 0;
  int64_t errors_ = 0;
  int64_t skipped_ = 0;
  std::string body_;
};

// Only a known finding may name no target.
std::string group_of(const std::string& target) {
  const std::string stem = fs::path(target).stem();
  return stem.empty() ? "known" : stem;
}

void add_known(Suite& suite, const KnownOutcome& outcome) {
  const std::string group = group_of(outcome.known.target);
  const std::string name = id_and_title(outcome.known.id, outcome.known.title);
  switch (outcome.status) {
    case KnownStatus::passes: suite.add_pass(group, name, "known, and no longer fails"); break;
    case KnownStatus::fails: suite.add_skip(group, name, "known: it still fails"); break;
    case KnownStatus::unchecked: suite.add_skip(group, name, "known: " + outcome.why_unchecked); break;
  }
}

}  // namespace

std::string render_junit(const Summary& summary, const fs::path& out) {
  Suite suite;
  for (const TargetSummary& target : summary.targets) {
    if (target.configs == 0) continue;
    suite.add_pass(
        group_of(target.target), "ran " + render_target_and_device(target),
        fmt::format("{} cases judged, {} refused, {} unrunnable", target.cases, target.refused, target.unrunnable));
  }
  for (const TargetSummary& target : summary.targets) {
    for (const Hazard& hazard : target.hazards)
      suite.add_skip(group_of(target.target), "hazard " + hazard.site.text, render_hazard(hazard));
  }
  for (const Finding& finding : summary.findings) {
    suite.add_failure(group_of(finding.target), id_and_title(finding.id, finding.title), finding.reason,
                      render_finding(finding, out));
  }
  for (const KnownOutcome& outcome : summary.known) add_known(suite, outcome);
  const DeviceComparison against = summary.against.value_or(DeviceComparison{});
  for (const auto& each : against.different) suite.add_failure("against", each.case_path, each.reason);
  for (const auto& each : against.not_compared) suite.add_error("against", each.case_path, each.reason);
  for (const std::string& sentence : list_not_checked(summary))
    suite.add_error("unchecked", sentence.substr(0, sentence.find('\n')), sentence);
  return suite.render(summary.seconds);
}

}  // namespace tilefuzz
