#include "harness/compile/cache.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <cstdlib>

#include "base/aliases.h"
#include "base/errors.h"
#include "base/text.h"
#include "base/warnings.h"
#include "harness/model/value.h"

namespace tilefuzz {
namespace {

// An entry is its content's hash, then the content.
fs::path entry_path(const std::string& key) { return cache_folder() / "v1" / key; }

}  // namespace

fs::path cache_folder() {
  const auto variable = [](const char* name) {
    return fs::path(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  if (!variable("TILEFUZZ_CACHE").empty()) return variable("TILEFUZZ_CACHE");
  if (!variable("XDG_CACHE_HOME").empty()) return variable("XDG_CACHE_HOME") / "tilefuzz";
  return variable("HOME") / ".cache" / "tilefuzz";
}

uint64_t cache_limit() {
  const char* given = std::getenv("TILEFUZZ_CACHE_SIZE");
  const std::string text = given != nullptr && *given != '\0' ? given : "2G";
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const Value number = parse_value(text.substr(0, end));
  const std::string unit = canonical_name(trim(text.substr(end)));
  for (int power = 0; power <= 4 && !std::holds_alternative<std::string>(number); ++power) {
    const std::string letter = power == 0 ? "" : std::string(1, "kmgt"[power - 1]);
    if (unit == letter || unit == letter + "b" || unit == letter + "ib")
      return static_cast<uint64_t>(std::min(std::ldexp(as_number(number), 10 * power), 0x1p60));
  }
  throw BadInput(fmt::format("TILEFUZZ_CACHE_SIZE '{}' is not a size. Write it as 500M or 2G.", text));
}

void trim_cache() {
  const uint64_t limit = cache_limit();
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> entries;
  std::error_code error;  // Another process may be trimming too.
  for (fs::directory_iterator entry(entry_path(""), error); entry != fs::directory_iterator(); entry.increment(error)) {
    const uint64_t size = entry->file_size(error);
    if (!error) entries.emplace_back(entry->last_write_time(error), size, entry->path());
  }
  std::ranges::sort(entries, std::greater{});
  uint64_t total = 0;
  for (const auto& [time, size, path] : entries) {
    total += size;
    if (total > limit) fs::remove(path, error);
  }
}

std::optional<std::string> read_cache(const std::string& key) {
  try {
    const std::string entry = read_file(entry_path(key));
    const size_t start = hash_of({}).size();
    if (entry.size() >= start && entry.starts_with(hash_of(std::string_view(entry).substr(start)))) {
      std::error_code read_only;
      fs::last_write_time(entry_path(key), fs::file_time_type::clock::now(), read_only);
      return entry.substr(start);
    }
    warn(fmt::format("the cache entry {} is damaged, and will be compiled again", entry_path(key).string()));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void write_cache(const std::string& key, const std::string& content) {
  try {
    fs::create_directories(entry_path(key).parent_path());
    write_file(entry_path(key), hash_of(content) + content);
    static std::atomic<uint64_t> since_trim;
    since_trim += content.size();
    if (since_trim > cache_limit() / 64) {
      since_trim = 0;
      trim_cache();
    }
  } catch (const std::system_error& error) {
    static std::atomic_flag warned;
    if (warned.test_and_set()) return;
    warn(fmt::format("cannot write to the cache {}: {}. Set TILEFUZZ_CACHE to keep compiled kernels.",
                     cache_folder().string(), error.code().message()));
  }
}

}  // namespace tilefuzz
