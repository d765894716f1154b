#include "cli/options.h"

#include <fmt/format.h>

#include <map>

#include "base/errors.h"
#include "harness/model/value.h"

namespace tilefuzz {

double parse_duration(const std::string& text, const char* option) {
  constexpr double kYear = 365 * 86'400;
  const std::map<std::string, double> units{{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const Value number = parse_value(text.substr(0, end));
  const auto unit = units.find(text.substr(end));
  const double seconds =
      unit == units.end() || std::holds_alternative<std::string>(number) ? 0 : as_number(number) * unit->second;
  if (seconds <= 0 || seconds > kYear)
    throw BadInput(fmt::format("{} '{}' is not a duration. Write it as 90s, 10m or 2h.", option, text));
  return seconds;
}

int64_t parse_count(const std::string& text, const char* option, int64_t low, int64_t high) {
  const Value value = parse_value(text);
  if (!Domain(low, high).contains(value))
    throw BadInput(fmt::format("{} '{}' is not a whole number from {} to {}", option, text, low, high));
  return as_integer(value);
}

}  // namespace tilefuzz
