#include "harness/model/coverage.h"

#include <algorithm>
#include <ranges>

#include "base/files.h"
#include "harness/model/json_field.h"

namespace tilefuzz {

std::string SourceFile::copy_path() const {
  return hash.empty() ? "" : "sources/" + hash + "-" + fs::path(path).filename().string();
}

int64_t SourceFile::count_lines(bool that_ran) const { return std::ranges::count(std::views::values(lines), that_ran); }

// Shards may have one text in different folders.
void Coverage::add(const SourceFile& file) {
  const auto same = std::ranges::find_if(files, [&](const SourceFile& each) {
    return each.hash == file.hash &&
           (file.hash.empty() ? each.path == file.path : each.copy_path() == file.copy_path());
  });
  if (same == files.end()) {
    files.insert(std::ranges::upper_bound(files, file.path, {}, &SourceFile::path), file);
    return;
  }
  for (const auto& [number, ran] : file.lines) same->lines[number] |= ran;
}

void Coverage::add(const Coverage& more) {
  for (const SourceFile& file : more.files) add(file);
  for (const auto& [name, launches] : more.kernels) kernels[name] += launches;
}

void Coverage::add(const Milestone& now) {
  constexpr double kLeastStep = 1.03;
  Milestone last = growth.empty() ? Milestone{} : growth.back();
  last.seconds = now.seconds;
  if (last == now) return;
  if (growth.size() >= 2 && growth.back().seconds < kLeastStep * growth[growth.size() - 2].seconds) growth.pop_back();
  growth.push_back(now);
}

int64_t Coverage::count_lines(bool that_ran) const {
  int64_t count = 0;
  for (const SourceFile& file : files) count += file.count_lines(that_ran);
  return count;
}

// These are static because JsonField's templates would not find them in an unnamed namespace.

static void transfer(const JsonField& field, SourceFile& file) {
  field.required("path", file.path);
  field.text_or_null("hash", file.hash);
  // It names a file.
  if (file.hash.find_first_not_of("0123456789abcdef") != std::string::npos) field.member("hash").reject("hexadecimal");
  for (const bool that_ran : {false, true}) {
    std::vector<int64_t> numbers;
    for (const auto& [number, ran] : file.lines) {
      if (ran == that_ran) numbers.push_back(number);
    }
    field.required(that_ran ? "ran" : "never_ran", numbers);
    for (const int64_t number : numbers) file.lines[number] = that_ran;
  }
}

static void transfer(const JsonField& field, Milestone& milestone) {
  field.required("seconds", milestone.seconds);
  field.required("configs", milestone.configs);
  field.required("edge_cases", milestone.edge_cases);
  field.required("lines", milestone.lines);
  field.required("kernels", milestone.kernels);
}

void transfer(const JsonField& field, Coverage& coverage) {
  field.required("files", coverage.files);
  std::vector<std::pair<std::string, int64_t>> kernels(coverage.kernels.begin(), coverage.kernels.end());
  field.required("kernels", kernels);
  coverage.kernels = {kernels.begin(), kernels.end()};
  field.required("growth", coverage.growth);
}

}  // namespace tilefuzz
