#include "harness/compile/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>
#include <span>

#include "base/files.h"
#include "base/text.h"

namespace tilefuzz {
namespace {

// The names that a line subscripts, each once.
std::string arrays_in(const std::string& line) {
  static const std::regex kSubscripted(R"(\b([A-Za-z_]\w{0,99})\){0,9}\[)");
  const std::set<std::string> names(std::sregex_token_iterator(line.begin(), line.end(), kSubscripted, 1), {});
  return join_words({names.begin(), names.end()});
}

}  // namespace

Sources::Sources(const Code& code, const std::string& folder) : given_(code.headers), folders_(code.include_paths) {
  if (code.name.ends_with(".cu") || code.name.ends_with(".hip")) given_[code.name] = code.bytes;
  given_.insert(code.units.begin(), code.units.end());
  folders_.push_back(folder);
}

// A target often reads its text from a file beside it.
Sources::File Sources::find_given(const std::string& name) const {
  const std::string& text = given_.at(name);
  const fs::path path = fs::path(folders_.back()) / name;
  std::error_code ignored;
  const bool is_on_disk = fs::is_regular_file(path, ignored) && read_file(path) == text;
  return {.path = is_on_disk ? fs::absolute(path).lexically_normal().string() : name, .text = text};
}

// Cached code names the folders that it was first built in, so the end of a path counts before the whole of it.
std::optional<Sources::File> Sources::find(const std::string& path) const {
  const auto read = [](const fs::path& file) {
    return File{.path = fs::absolute(file).lexically_normal(), .text = read_file(file)};
  };
  std::error_code ignored;
  for (size_t start = 0; start < path.size(); start = std::min(path.find('/', start), path.size()) + 1) {
    const std::string end = path.substr(start);
    if (end.starts_with('/')) continue;
    if (given_.contains(end)) return find_given(end);
    for (const fs::path folder : folders_) {
      if (fs::is_regular_file(folder / end, ignored)) return read(folder / end);
    }
  }
  if (path.starts_with('/') && fs::is_regular_file(path, ignored)) return read(path);
  return std::nullopt;
}

std::string Sources::lasting_name(const emu::SourceLine& line) const {
  const auto [file, is_new] = lines_.try_emplace(line.path);
  auto& [lines, is_generated] = file->second;
  if (const std::optional<File> found = is_new ? find(line.path) : std::nullopt) {
    lines = split(found->text, '\n');
    is_generated = found->text.find("@generated") != std::string::npos;
    for (std::string& each : lines) {
      if (is_generated) each = arrays_in(each);
      std::erase_if(each, [](unsigned char c) { return std::isspace(c) != 0; });
    }
  }
  if (line.number == 0 || line.number > lines.size()) return in_brief(line);
  const std::string& text = lines[line.number - 1];
  const auto earlier = is_generated ? 0 : std::ranges::count(std::span(lines).first(line.number - 1), text);
  return fmt::format("{} {} {}", fs::path(line.path).filename().string(), text, earlier);
}

}  // namespace tilefuzz
