#include "reports/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace tilefuzz {
namespace {

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// A labelled paragraph of a block.
std::string field(std::string_view label, const std::string& text) {
  std::string out;
  for (const std::string& line : split(trim(text), '\n')) {
    if (!line.empty()) out += fmt::format("  {:<10} {}\n", std::exchange(label, ""), line);
  }
  return out;
}

std::string wrapped(const std::vector<std::string>& items, std::string_view separator) {
  constexpr size_t kWidth = 100;
  std::string text;
  size_t column = 0;
  for (const std::string& item : items) {
    const bool breaks = column + item.size() > kWidth;
    if (!text.empty()) text += std::string(breaks ? trim(separator) : separator) + (breaks ? "\n" : "");
    column = (breaks ? 0 : column) + item.size() + separator.size();
    text += item;
  }
  return text;
}

// The keys that a case file could leave out are left out here.
std::string render_problem(const Json& problem) {
  std::vector<std::string> words;
  for (const auto& [name, value] : problem.items()) {
    const ProblemKey* key = find_problem_key(name);
    const bool usual = key != nullptr && (value.empty() || plain(value) == key->values ||
                                          (!key->follows.empty() && value == problem[std::string(key->follows)]));
    if (!usual || name == "a_type" || name == "d_type") words.push_back(name + "=" + plain(value));
  }
  return wrapped(words, " ");
}

std::string render_reasons(std::string_view label, const Json& reasons) {
  constexpr size_t kShown = 8;
  std::vector<std::pair<int64_t, std::string>> sorted;
  for (const auto& [reason, count] : reasons.items()) sorted.emplace_back(count, reason);
  std::ranges::sort(sorted, std::greater{});
  std::string text;
  for (size_t i = 0; i < std::min(sorted.size(), kShown); ++i)
    text += fmt::format("{}: {}\n", counted(sorted[i].first, "case"), sorted[i].second);
  if (sorted.size() > kShown)
    text += fmt::format("and {} in summary.json",
                        counted(std::ssize(sorted) - static_cast<int64_t>(kShown), "more reason"));
  return field(label, text);
}

bool is_compile_only(const Json& target) { return target["execution"] == "none"; }

std::string render_code(const Json& target) {
  const Json& code = target["code"];
  std::string text;
  if (code["instruction_found"] != 0 || is_compile_only(target)) {
    text += field("code", fmt::format("{} of {} hold the instruction that they claim", code["instruction_found"].dump(),
                                      counted(target["configs"], "build key")));
  }
  if (code["use_scratch"] != 0) {
    text += field("scratch", fmt::format("in {}; at most {} bytes a lane, in\n{}",
                                         counted(code["use_scratch"], "build key"), code["most_scratch_bytes"].dump(),
                                         wrapped(split(plain(code["most_scratch_in"]), ' '), " ")));
  } else if (is_compile_only(target)) {
    text += field("scratch", "none");
  }
  return text;
}

std::string render_target(const Json& target, bool with_coverage) {
  const auto cases = target["cases"].get<int64_t>();
  std::string text = fmt::format("{}: {} judged over {}", render_subject(target), counted(cases, "case"),
                                 counted(target["configs"], "build key"));
  if (is_compile_only(target))
    text = fmt::format("{}: {}", render_subject(target), counted(target["configs"], "build key"));
  if (with_coverage && cases > 0)
    text += fmt::format(", {:.0f} a second", static_cast<double>(cases) / std::max(target.value("seconds", 0.0), 0.01));
  if (target["failed"] != 0) text += fmt::format("; {} failed", target["failed"].dump());
  text += "\n";
  for (const char* status : {"refused", "unrunnable", "unchecked"})
    text += render_reasons(status, target["reasons"][status]);

  if (with_coverage && cases > 0) {
    const Json& shape = target["median_shape"];
    const auto reached = std::ranges::count_if(target["relations"], [](const Json& count) { return count != 0; });
    text +=
        field("reached", fmt::format("{} of {} relations; the median shape was {} x {} x {}", reached,
                                     target["relations"].size(), shape[0].dump(), shape[1].dump(), shape[2].dump()));
  }
  if (with_coverage) text += render_code(target);
  if (const Json corpus = target.value("corpus", Json());
      !corpus.is_null() && (corpus["cases"] != 0 || corpus["added"] != 0)) {
    text +=
        field("corpus", fmt::format("{} of {} replayed; {} added, once {} were pruned", corpus["replayed"].dump(),
                                    counted(corpus["cases"], "case"), corpus["added"].dump(), corpus["pruned"].dump()));
  }
  if (target.value("skipped", 0) != 0)
    text += field("skipped",
                  counted(target["skipped"], "case") + " that would most likely meet a listed hang or crash again");
  if (target["outputs"]["unchecked"] != 0) {
    text += field("outputs", fmt::format("{} checked; {} not, where the error bound admits zero",
                                         target["outputs"]["checked"].dump(), target["outputs"]["unchecked"].dump()));
  }
  std::string left_unchecked;
  for (const auto& item : target["left_unchecked"].items()) left_unchecked += item.key() + "\n";
  text += field("not tested", left_unchecked);
  for (const Json& note : target["notes"]) text += field("note", note);
  return text;
}

std::string render_explanation(const Json& finding) {
  std::string why;
  if (const Json diagnosis = finding.value("diagnosis", Json()); !diagnosis.is_null()) {
    const bool has_rule = !diagnosis["rule"].empty();
    why = diagnosis.value("unfinished", "");
    if (!has_rule && why.empty())
      why = diagnosis["table"].empty() ? "Identity probes come out right, so no rule was found.\n"
                                       : "No simple rule fits. The probes saw:\n";
    for (const Json& line : diagnosis[has_rule ? "rule" : "table"]) why += plain(line) + "\n";
  }
  std::vector<std::string> edges;
  for (const Json& edge : finding.value("boundary", Json::array()))
    edges.push_back(plain(edge["key"]) + "=" + plain(edge["passes"]));
  return field("why", why) + field("passes at", wrapped(edges, " or "));
}

}  // namespace

std::string render_subject(const Json& target) {
  if (is_compile_only(target))
    return fmt::format("{} for {} (compiled, not run)", plain(target["target"]), plain(target["arch"]));
  const std::string where = target["execution"] == "emulated"
                                ? "emulated"
                                : fmt::format("hardware: {}, {}", plain(target["model"]), plain(target["arch"]));
  return fmt::format("{} on {} ({})", plain(target["target"]), plain(target["device"]), where);
}

std::string render_progress(const Json& target, double seconds, int64_t findings, bool shrinking) {
  const auto cases = target["cases"].get<int64_t>();
  std::string line = fmt::format("{:5.0f}s  {} on {}: {} ({:.0f}/s), {}, {}", seconds,
                                 fs::path(plain(target["target"])).filename().string(), plain(target["device"]),
                                 counted(cases, "case"), static_cast<double>(cases) / seconds,
                                 counted(target["configs"], "build key"), counted(findings, "finding"));
  for (const char* status : {"refused", "unrunnable"}) {
    if (target[status] != 0) line += fmt::format(", {} {}", target[status].dump(), status);
  }
  return shrinking ? line + ", shrinking" : line;
}

std::string render_finding(const Json& finding, const Json& c, const std::string& path) {
  std::vector<std::string> config;
  for (const auto& [name, value] : c["config"].items()) config.push_back(name + "=" + plain(value));
  std::vector<std::string> faults;
  for (const Json& fault : c["faults"]) faults.push_back(fault);
  const Json reproducer = finding.value("reproducer", Json());
  const std::string detail = finding["detail"];
  const std::string result =
      detail.starts_with(plain(finding["reason"])) ? detail : plain(finding["reason"]) + "\n" + detail;
  return fmt::format("FINDING: {}\n", plain(finding["title"])) +
         field("seen", fmt::format("on {} ({}), after {:.1f} s", plain(finding["arch"]),
                                   is_compile_only(finding) ? "compiled, not run" : plain(finding["execution"]),
                                   finding["found_after_seconds"].get<double>())) +
         field("config", wrapped(config, " ")) + field("problem", render_problem(c["problem"])) +
         field("seeded", join_words(faults)) + field("result", result) + render_explanation(finding) +
         field("replay", path.empty() ? "" : replay_command_for(path)) +
         field("reproducer",
               reproducer.is_null() ? "" : (fs::path(path).parent_path().parent_path() / plain(reproducer)).string());
}

// The first release's summaries do not hold their cases.
std::string render_stored_finding(const Json& finding, const fs::path& out) {
  const fs::path path = out / finding["case"].get<std::string>();
  Json c = finding.value("inline_case",
                         Json{{"config", Json::object()}, {"problem", Json::object()}, {"faults", Json::array()}});
  if (!finding.contains("inline_case") && fs::exists(path)) c.update(read_json(path, 1));
  return render_finding(finding, c, path);
}

std::string render_known(const Json& entry) {
  return std::string(trim(plain(entry["id"]) + " " + plain(entry["title"])));
}

std::vector<std::string> gaps_in(const Json& summary) {
  std::vector<std::string> gaps = summary.value("unavailable", Json::array());
  for (const Json& sentence : summary.value("lost", Json::array())) gaps.push_back(sentence);
  if (summary.contains("error")) gaps.push_back(summary["error"]);
  for (const Json& target : summary["targets"]) {
    if (target["configs"] == 0) {
      gaps.push_back(plain(target["target"]) + (is_compile_only(target) ? " built no config" : " judged no case"));
    } else if (summary["command"] == "replay" && target["unrunnable"] != 0) {
      gaps.push_back(
          fmt::format("{} could not run {}", plain(target["target"]), counted(target["unrunnable"], "case")));
    }
  }
  return gaps;
}

std::string render_headline(const Json& summary) {
  const int64_t count = std::ssize(summary["findings"]);
  const std::string noun = summary.value("known", Json()).empty() ? "finding" : "new finding";
  std::string text = fmt::format("{} in {} and {:.1f} s", count == 0 ? "No " + noun + "s" : counted(count, noun),
                                 counted(summary["cases"], "case"), summary["seconds"].get<double>());
  if (summary.value("compile_only", false)) text += ", since --compile-only runs no kernel";
  if (summary.contains("runs")) text += ", from " + counted(std::ssize(summary["runs"]), "run");
  if (summary.contains("seed")) text += fmt::format(", with --seed {}", summary["seed"].dump());
  if (summary.contains("shard"))
    text += fmt::format(" --shard {}/{}", summary["shard"]["index"].dump(), summary["shard"]["count"].dump());
  if (summary.value("interrupted", false)) text += " (stopped early)";
  return text;
}

std::string plain(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

std::string for_shell(const std::string& word) {
  if (word.find_first_of(" \t'\"\\$`&;|<>()*?[]#!{}~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string replay_command_for(const std::string& path) { return "tilefuzz replay " + for_shell(path); }

std::string render_summary(const Json& summary) {
  std::string text;
  for (const Json& target : summary["targets"])
    text += render_target(target, summary["command"] == "fuzz" || summary["command"] == "merge");
  if (summary.contains("against")) {
    const Json& against = summary["against"];
    text += fmt::format("Against {} ({}): {} equal bit for bit, {} different, {} not compared.\n",
                        plain(against["device"]), plain(against["execution"]), counted(against["equal"], "case"),
                        against["different"].size(), against["not_compared"].size());
  }
  const Json& findings = summary["findings"];
  for (const Json& entry : summary.value("known", Json::array())) {
    if (entry["status"] == "fails") text += fmt::format("Known, and still fails: {}\n", render_known(entry));
    if (entry["status"] == "passes") text += fmt::format("Known, and NO LONGER FAILS: {}\n", render_known(entry));
    if (entry["status"] == "unchecked")
      text += fmt::format("Known, and not checked ({}): {}\n", plain(entry["why"]), render_known(entry));
  }
  text += render_headline(summary) + (findings.empty() ? ".\n" : ":\n");
  for (const Json& finding : findings) text += fmt::format("  {}\n", plain(finding["title"]));
  return text;
}

StatusLine::StatusLine(FILE* stream) : stream_(stream) {
  const char* terminal = std::getenv("TERM");
  is_terminal_ = isatty(fileno(stream)) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void StatusLine::show(const std::string& line, double seconds) {
  constexpr double kLogEvery = 10;
  if (is_terminal_) {
    winsize size{};
    const bool knows_width = ioctl(fileno(stream_), TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
    fmt::print(stream_, "\r{}\x1b[K", line.substr(0, knows_width ? size.ws_col - 1 : line.size()));
    is_shown_ = true;
  } else if (seconds < last_logged_) {  // The next target has begun.
    last_logged_ = 0;
  } else if (seconds - last_logged_ >= kLogEvery) {
    fmt::print(stream_, "{}\n", line);
    last_logged_ += kLogEvery;
  }
  static_cast<void>(std::fflush(stream_));
}

void StatusLine::clear() {
  if (!std::exchange(is_shown_, false)) return;
  static_cast<void>(std::fputs("\r\x1b[K", stream_));
  static_cast<void>(std::fflush(stream_));
}

}  // namespace tilefuzz
