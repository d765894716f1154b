#include "cli/options.h"

#include <fmt/format.h>

#include <map>

#include "base/errors.h"
#include "harness/model/value.h"

namespace tilefuzz {

int64_t parse_count(const std::string& text, const char* option, int64_t low, int64_t high) {
  const Value value = parse_value(text);
  if (!Domain(low, high).contains(value))
    throw BadInput(fmt::format("{} '{}' is not a whole number from {} to {}", option, text, low, high));
  return as_integer(value);
}

double parse_percent(const std::string& text, const char* option) {
  const Value value = parse_value(std::string_view(text).substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
  const bool is_percent =
      !std::holds_alternative<std::string>(value) && as_number(value) >= 0 && as_number(value) <= 100;
  if (!is_percent) throw BadInput(fmt::format("{} '{}' is not a percentage from 0 to 100, such as 25%", option, text));
  return as_number(value);
}

}  // namespace tilefuzz
