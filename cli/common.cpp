#include "cli/common.h"

#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "cli/commands.h"
#include "fuzz/triage/known.h"
#include "reports/html.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/reproducer.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

volatile std::sig_atomic_t signalled = 0;

}  // namespace

double parse_duration(const std::string& text, const char* option) {
  constexpr double kYear = 365 * 86'400;
  const std::map<std::string, double> units{{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const Value number = parse_value(text.substr(0, end));
  const auto unit = units.find(text.substr(end));
  const double seconds =
      unit == units.end() || std::holds_alternative<std::string>(number) ? 0 : as_number(number) * unit->second;
  if (seconds <= 0 || seconds > kYear)
    throw BadInput(fmt::format("{} '{}' is not a duration. Write it as 90s, 10m or 2h.", option, text));
  return seconds;
}

int64_t parse_count(const std::string& text, const char* option, int64_t low, int64_t high) {
  const Value value = parse_value(text);
  if (!Domain(low, high).contains(value))
    throw BadInput(fmt::format("{} '{}' is not a whole number from {} to {}", option, text, low, high));
  return as_integer(value);
}

bool interrupted() {
  [[maybe_unused]] static const bool kInstalled = [] {
    struct sigaction action{};
    action.sa_handler = [](int) { signalled = 1; };
    action.sa_flags = SA_RESTART;
    // `timeout` and schedulers may send SIGTERM twice at once, so only Ctrl-C ends the process the second time.
    sigaction(SIGTERM, &action, nullptr);
    action.sa_flags |= SA_RESETHAND;
    return sigaction(SIGINT, &action, nullptr) == 0;
  }();
  return signalled != 0;
}

void write_reproducer(const Json& finding, const fs::path& out) {
  if (!finding["reproducer"].is_string()) return;
  const fs::path reproducer = out / finding["reproducer"].get<std::string>();
  fs::create_directories(reproducer.parent_path());
  write_file(reproducer,
             render_reproducer(finding, finding["inline_case"],
                               Json::parse(read_file(out / finding["evidence"].get<std::string>()))["recording"]));
}

void report_finding(const Json& finding, const fs::path& out) {
  fmt::print("\n{}\n", render_finding(finding, finding["inline_case"], out / finding["case"].get<std::string>()));
  static_cast<void>(std::fflush(stdout));
  write_reproducer(finding, out);
}

void write_results(const Json& summary, const fs::path& out) {
  write_file(out / "summary.json", dump(summary));
  write_file(out / "known.json", dump(known_after(summary)));
  write_file(out / "junit.xml", render_junit(summary, out));
  write_file(out / "summary.md", render_markdown(summary, out));
  write_file(out / "report.html", render_report(summary, out));
}

void finish_run(const Json& summary, const fs::path& out) {
  fmt::print("{}", render_summary(summary));
  if (!out.empty()) write_results(summary, out);
}

int conclude_campaign(const Json& summary) {
  static_cast<void>(std::fflush(stdout));
  const std::vector<std::string> gaps = gaps_in(summary);
  for (const std::string& sentence : gaps) fmt::print(stderr, "tilefuzz: {}\n", sentence);
  if (!summary["findings"].empty()) return kFindings;
  return gaps.empty() ? kClean : kCannotCheck;
}

}  // namespace tilefuzz
