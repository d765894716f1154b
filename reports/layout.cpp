#include "reports/layout.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"

namespace tilefuzz {

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string labelled(std::string_view label, const std::string& text) {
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
    const std::string_view at_line_end = separator.substr(0, separator.find_last_not_of(' ') + 1);
    if (!text.empty()) text += breaks ? std::string(at_line_end) + "\n" : std::string(separator);
    column = (breaks ? 0 : column) + item.size() + separator.size();
    text += item;
  }
  return text;
}

std::string for_shell(const std::string& word) {
  if (word.find_first_of(" \t'\"\\$`&;|<>()*?[]#!{}~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace tilefuzz
