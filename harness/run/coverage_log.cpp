#include "harness/run/coverage_log.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "base/text.h"
#include "base/warnings.h"

namespace tilefuzz {
namespace {

constexpr size_t kFileHashDigits = 12;

// A template library's names run to pages. A hash keeps those that are cut apart.
std::string readable_name(const std::string& symbol) {
  constexpr size_t kLongest = 200;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr, &std::free);
  std::string name = demangled ? demangled.get() : symbol;
  // Which configs shared a compile is of no interest.
  for (size_t at = name.find(kSuffixStart); at != std::string::npos; at = name.find(kSuffixStart))
    name.erase(at, kSuffixStart.size() + 1);
  return name.size() <= kLongest ? name : fmt::format("{}... ({:.8})", name.substr(0, kLongest), hash_of(name));
}

}  // namespace

void CoverageLog::add(const emu::Coverage& news, const Sources& sources) {
  for (const auto& [symbol, launches] : news.launches) {
    const auto [name, is_new] = readable_names_.try_emplace(symbol);
    if (is_new) name->second = readable_name(symbol);
    coverage_.kernels[name->second] += launches;
  }
  for (const auto& [path, lines] : news.lines) {
    SourceFile file{.path = path, .lines = {lines.begin(), lines.end()}};
    if (const std::optional<Sources::File> found = sources.find(path)) {
      file.path = found->path;
      file.hash = hash_of(found->text).substr(0, kFileHashDigits);
      keep_copy(file, found->text);
    }
    coverage_.add(file);
  }
}

// The search is worth more than the copy.
void CoverageLog::keep_copy(const SourceFile& file, const std::string& text) const {
  try {
    const fs::path copy = out_ / file.copy_path();
    if (fs::exists(copy)) return;
    fs::create_directories(copy.parent_path());
    write_file(copy, text);
  } catch (const std::system_error& error) {
    warn(fmt::format("the report will lack some of the kernel's source: {}", error.code().message()));
  }
}

}  // namespace tilefuzz
