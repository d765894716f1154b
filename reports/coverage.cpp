#include "reports/coverage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "reports/layout.h"

namespace tilefuzz {
namespace {

std::vector<SourceFile> least_covered_first(std::vector<SourceFile> files) {
  std::ranges::stable_sort(files, std::greater{}, [](const SourceFile& file) {
    return std::pair(file.count_lines(false), file.lines.size());
  });
  return files;
}

// As "gemm.cu:12-20". A range holds no line that ran.
std::vector<std::string> ranges_never_run(const SourceFile& file) {
  const auto ran = [](const auto& line) { return line.second; };
  const std::string name = fs::path(file.path).filename();
  std::vector<std::string> ranges;
  for (auto first = std::ranges::find_if_not(file.lines, ran); first != file.lines.end();) {
    const auto end = std::find_if(first, file.lines.end(), ran);
    const int64_t last = std::prev(end)->first;
    ranges.push_back(fmt::format("{}:{}{}", name, first->first, last == first->first ? "" : fmt::format("-{}", last)));
    first = std::find_if_not(end, file.lines.end(), ran);
  }
  return ranges;
}

// Each row is a line's number, its text, and whether it ran, which is null for a line with no code.
Json excerpt_of(const SourceFile& file, const std::string& text) {
  constexpr int64_t kAround = 30;
  constexpr size_t kLongestLine = 300;
  const std::vector<std::string> lines = split(text, '\n');
  Json rows = Json::array();
  for (int64_t number = 1; number <= std::ssize(lines); ++number) {
    const auto near = file.lines.lower_bound(number - kAround);
    if (near == file.lines.end() || near->first > number + kAround) continue;
    const Json ran = file.lines.contains(number) ? Json(file.lines.at(number)) : Json();
    rows.push_back({number, lines[number - 1].substr(0, kLongestLine), ran});
  }
  return rows;
}

// lcov's names have letters, digits and underscores alone.
std::string lcov_test_name(const TargetSummary& target) {
  std::string name = fs::path(target.target).filename().string() + "_" + target.arch;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

}  // namespace

std::string render_line_counts(const Coverage& coverage, bool with_time) {
  const int64_t ran = coverage.count_lines(true);
  const int64_t all = ran + coverage.count_lines(false);
  if (all == 0) return {};
  std::string text = fmt::format("{} of {} with code ran", ran, counted(all, "source line"));
  const auto last_new = std::ranges::find(coverage.growth, ran, &Milestone::lines);
  if (with_time && last_new != coverage.growth.end())
    text += fmt::format(", all of them within {:.1f} s", last_new->seconds);
  return text;
}

std::string name_lines_never_run(const Coverage& coverage) {
  constexpr size_t kMostRanges = 4;
  std::vector<std::string> ranges;
  for (const SourceFile& file : least_covered_first(coverage.files))
    std::ranges::move(ranges_never_run(file), std::back_inserter(ranges));
  if (ranges.empty()) return {};
  if (ranges.size() > kMostRanges) {
    ranges.resize(kMostRanges);
    ranges.emplace_back("more in report.html");
  }
  return fmt::format("{} that never ran: {}", counted(coverage.count_lines(false), "source line"), join_words(ranges));
}

Json source_excerpts(const Coverage& coverage, const fs::path& out) {
  constexpr size_t kMostRows = 30'000;
  size_t rows = 0;
  Json files = Json::array();
  for (const SourceFile& file : least_covered_first(coverage.files)) {
    Json entry{{"path", file.path}, {"ran", file.count_lines(true)}, {"lines", file.lines.size()}};
    const fs::path copy = out / file.copy_path();
    if (fs::is_regular_file(copy)) entry["copy"] = file.copy_path();
    if (entry.contains("copy") && rows < kMostRows) {
      entry["rows"] = excerpt_of(file, read_file(copy));
      rows += entry["rows"].size();
    } else {
      entry["never_ran"] = ranges_never_run(file);
    }
    files.push_back(std::move(entry));
  }
  return files;
}

std::string render_lcov(const Summary& summary, const fs::path& out) {
  std::string text;
  for (const TargetSummary& target : summary.targets) {
    for (const SourceFile& file : target.coverage.files) {
      const std::string path =
          file.path.starts_with('/') ? file.path : fs::absolute(out / file.copy_path()).lexically_normal().string();
      // lcov's tools stop at a file that they cannot open, and its format cannot quote.
      if (file.hash.empty() || path.find('\n') != std::string::npos) continue;
      text += fmt::format("TN:{}\nSF:{}\n", lcov_test_name(target), path);
      for (const auto& [number, ran] : file.lines) text += fmt::format("DA:{},{:d}\n", number, ran);
      text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(), file.count_lines(true));
    }
  }
  return text;
}

}  // namespace tilefuzz
