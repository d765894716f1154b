#include "harness/compile/cache.h"

#include <fmt/format.h>

#include <atomic>
#include <cstdlib>

#include "harness/system/text.h"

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

std::optional<std::string> read_cache(const std::string& key) {
  try {
    const std::string entry = read_file(entry_path(key));
    const size_t start = hash_of({}).size();
    if (entry.size() >= start && entry.starts_with(hash_of(std::string_view(entry).substr(start))))
      return entry.substr(start);
    fmt::print(stderr, "tilefuzz: the cache entry {} is damaged, and will be compiled again\n",
               entry_path(key).string());
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void write_cache(const std::string& key, const std::string& content) {
  try {
    fs::create_directories(entry_path(key).parent_path());
    write_file(entry_path(key), hash_of(content) + content);
  } catch (const std::system_error& error) {
    static std::atomic_flag warned;
    if (warned.test_and_set()) return;
    fmt::print(stderr, "tilefuzz: cannot write to the cache {}: {}. Set TILEFUZZ_CACHE to keep compiled kernels.\n",
               cache_folder().string(), error.code().message());
  }
}

}  // namespace tilefuzz
