#include "harness/compile/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/files.h"
#include "base/text.h"

namespace tilefuzz {

Sources::Sources(const Code& code, const std::string& folder) : given_(code.headers), folders_(code.include_paths) {
  if (code.name.ends_with(".cu") || code.name.ends_with(".hip")) given_[code.name] = code.bytes;
  given_.insert(code.units.begin(), code.units.end());
  folders_.push_back(folder);
}

// Cached code names the folders that it was first built in, so the end of a path counts before the whole of it.
std::optional<std::string> Sources::find_text(const std::string& path) const {
  std::error_code ignored;
  for (size_t start = 0; start < path.size(); start = std::min(path.find('/', start), path.size()) + 1) {
    const std::string end = path.substr(start);
    if (end.starts_with('/')) continue;
    if (given_.contains(end)) return given_.at(end);
    for (const fs::path folder : folders_) {
      if (fs::is_regular_file(folder / end, ignored)) return read_file(folder / end);
    }
  }
  if (path.starts_with('/') && fs::is_regular_file(path, ignored)) return read_file(path);
  return std::nullopt;
}

std::string Sources::lasting_name(const emu::SourceLine& line) const {
  const auto [file, is_new] = lines_.try_emplace(line.path);
  std::vector<std::string>& lines = file->second;
  if (const std::optional<std::string> text = is_new ? find_text(line.path) : std::nullopt) {
    lines = split(*text, '\n');
    for (std::string& each : lines) std::erase_if(each, [](unsigned char c) { return std::isspace(c) != 0; });
  }
  if (line.number == 0 || line.number > lines.size()) return in_brief(line);
  const std::string& text = lines[line.number - 1];
  const auto earlier = std::ranges::count(std::span(lines).first(line.number - 1), text);
  return fmt::format("{} {} {}", fs::path(line.path).filename().string(), text, earlier);
}

}  // namespace tilefuzz
