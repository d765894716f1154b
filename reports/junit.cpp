#include "reports/junit.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/terminal.h"

namespace tilefuzz {
namespace {

// XML 1.0 has no way to write most control characters, and a compiler's output may not be UTF-8.
std::string escaped(const std::string& raw) {
  std::string text;
  for (const char c : Json::parse(dump(raw)).get<std::string>()) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t';
    text += std::string_view("&<>\"").find(c) != std::string_view::npos ? fmt::format("&#{};", int{c})
                                                                        : std::string(1, is_control ? '?' : c);
  }
  return text;
}

struct Suite {
  // `outcome` is "failure", "error" or "skipped", or empty for a pass.
  void add(const std::string& group, const std::string& name, const std::string& outcome, const std::string& message,
           const std::string& text = {}) {
    ++counts["tests"];
    ++counts[outcome];
    const std::string inner =
        outcome.empty() ? fmt::format("<system-out>{}</system-out>", escaped(message))
                        : fmt::format("<{0} message=\"{1}\">{2}</{0}>", outcome, escaped(message), escaped(text));
    body += fmt::format("    <testcase classname=\"tilefuzz.{}\" name=\"{}\">{}</testcase>\n", escaped(group),
                        escaped(name), inner);
  }

  std::map<std::string, int64_t> counts;
  std::string body;
};

std::string group_of(const Json& entry) {
  const std::string target = fs::path(plain(entry["target"])).stem();
  return target.empty() ? "known" : target;
}

}  // namespace

std::string render_junit(const Json& summary, const fs::path& out) {
  Suite suite;
  for (const Json& target : summary["targets"]) {
    if (target["configs"] == 0) continue;
    suite.add(group_of(target), "ran " + render_subject(target), "",
              fmt::format("{} cases judged, {} refused, {} unrunnable", target["cases"].dump(),
                          target["refused"].dump(), target["unrunnable"].dump()));
  }
  for (const Json& finding : summary["findings"])
    suite.add(group_of(finding), render_known(finding), "failure", finding["reason"],
              render_stored_finding(finding, out));
  for (const Json& entry : summary.value("known", Json::array())) {
    const bool passes = entry["status"] == "passes";
    suite.add(group_of(entry), render_known(entry), passes ? "" : "skipped",
              passes ? "known, and no longer fails" : "known: " + entry.value("why", "it still fails"));
  }
  for (const Json& each : summary.value("against", Json::object()).value("different", Json::array()))
    suite.add("against", each["case"], "failure", each["reason"]);
  for (const Json& each : summary.value("against", Json::object()).value("not_compared", Json::array()))
    suite.add("against", each["case"], "error", each["reason"]);
  for (const std::string& gap : gaps_in(summary)) suite.add("unchecked", gap.substr(0, gap.find('\n')), "error", gap);

  const std::string totals =
      fmt::format(R"(name="tilefuzz" tests="{}" failures="{}" errors="{}" time="{}")", suite.counts["tests"],
                  suite.counts["failure"], suite.counts["error"], summary["seconds"].dump());
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} skipped=\"{1}\">\n{2}  "
      "</testsuite>\n</testsuites>\n",
      totals, suite.counts["skipped"], suite.body);
}

}  // namespace tilefuzz
