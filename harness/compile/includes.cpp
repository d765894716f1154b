#include "harness/compile/includes.h"

#include <deque>
#include <set>

#include "base/files.h"
#include "base/text.h"

namespace tilefuzz {
namespace {

// NVRTC cannot list what it read, so the text is scanned instead.
class Scanner {
 public:
  explicit Scanner(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  // False where an #include is neither "quoted" nor <bracketed>.
  bool scan(std::string_view text, const fs::path& own_folder) {
    for (const std::string& line : split(text, '\n')) {
      std::string_view rest = trim(line);
      if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
      if (!rest.starts_with('#')) continue;
      rest = trim(rest.substr(1));
      if (!rest.starts_with("include") && !rest.starts_with("embed")) continue;
      const size_t open = rest.find_first_of("\"<");
      const size_t close = open == std::string_view::npos ? open : rest.find_first_of("\">", open + 1);
      if (close == std::string_view::npos) return false;
      follow(std::string(rest.substr(open + 1, close - open - 1)), own_folder);
    }
    return true;
  }

  std::optional<std::string> finish() {
    std::string hashes;
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const std::string text = read_file(waiting_.front());
      hashes += hash_of(text);
      if (!scan(text, waiting_.front().parent_path())) return std::nullopt;
    }
    return hashes;
  }

 private:
  // Every file of that name counts, so the order of the search does not matter.
  void follow(const std::string& name, const fs::path& own_folder) {
    const auto look_in = [&](const fs::path& folder) {
      std::error_code error;
      const fs::path path = fs::canonical(folder / name, error);
      if (!error && fs::is_regular_file(path) && seen_.insert(path).second) waiting_.push_back(folder / name);
    };
    if (!own_folder.empty() || fs::path(name).is_absolute()) look_in(own_folder);
    for (const std::string& folder : folders_) look_in(folder);
  }

  std::vector<std::string> folders_;
  std::set<fs::path> seen_;
  std::deque<fs::path> waiting_;
};

}  // namespace

std::optional<std::string> hash_includes(const Code& code) {
  std::vector<std::string> folders = code.include_paths;
  for (const std::string& flag : code.flags) {
    if (flag.starts_with("-I") && flag.size() > 2) {
      folders.push_back(flag.substr(2));
    } else if (flag.starts_with("-I") || flag.starts_with("-i") || flag.starts_with('@') ||
               flag.find("include") != std::string::npos) {
      return std::nullopt;
    }
  }
  Scanner scanner(std::move(folders));
  if (!scanner.scan(code.bytes, {})) return std::nullopt;
  for (const auto& header : code.headers) {
    if (!scanner.scan(header.second, {})) return std::nullopt;
  }
  return scanner.finish();
}

}  // namespace tilefuzz
