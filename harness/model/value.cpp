#include "harness/model/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/ranges.h>
#include <map>
#include "base/aliases.h"
#include "base/errors.h"
#include "base/text.h"

namespace tilefuzz {

Value make_number(double number) {
  if (std::abs(number) <= 0x1p53 && number == std::trunc(number)) return static_cast<int64_t>(number);
  return number;
}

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

Value parse_value(std::string_view text) {
  text = trim(text);
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc{} && stop == end && std::isfinite(number)) return make_number(number);
  return std::string(text);
}

std::string to_string(const Value& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

double as_number(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  throw BadInput(fmt::format("'{}' is not a number", to_string(value)));
}

int64_t as_integer(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  throw BadInput(fmt::format("'{}' is not a whole number", to_string(value)));
}

const std::string& as_word(const Value& value) {
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  throw BadInput(fmt::format("{} is a number, where a word is needed", to_string(value)));
}

Domain Domain::parse(std::string_view text) {
  Domain domain;
  for (const std::string& part : split(text, ',')) {
    const size_t dots = part.find("..");
    if (trim(part).empty()) throw BadInput(fmt::format("'{}' has an empty value", text));
    if (dots == std::string::npos) {
      domain.values_.push_back(parse_value(part));
      continue;
    }
    const Range range{.low = as_integer(parse_value(part.substr(0, dots))),
                      .high = as_integer(parse_value(part.substr(dots + 2)))};
    if (range.low > range.high) throw BadInput(fmt::format("the range {} is empty: its low end comes first", part));
    domain.ranges_.push_back(range);
  }
  if (domain.is_list()) return domain;

  for (const Value& value : domain.values_)
    domain.ranges_.push_back({.low = as_integer(value), .high = as_integer(value)});
  std::ranges::sort(domain.ranges_, {}, &Range::low);
  Domain merged;
  for (const Range& range : domain.ranges_) {
    if (merged.ranges_.empty() || range.low > merged.ranges_.back().high) merged.ranges_.push_back(range);
    merged.ranges_.back().high = std::max(merged.ranges_.back().high, range.high);
  }
  return merged;
}

std::vector<Value> Domain::distinct() const {
  std::vector<Value> values;
  for (const Value& value : values_) {
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
  }
  return values;
}

bool Domain::contains(const Value& value) const {
  if (is_list()) return std::ranges::find(values_, value) != values_.end();
  const auto* integer = std::get_if<int64_t>(&value);
  return integer != nullptr &&
         std::ranges::any_of(ranges_, [&](Range r) { return r.low <= *integer && *integer <= r.high; });
}

int64_t Domain::size() const {
  int64_t size = std::ssize(values_);
  for (const Range& range : ranges_) size += range.high - range.low + 1;
  return size;
}

Value Domain::at(int64_t index) const {
  for (const Range& range : ranges_) {
    if (index <= range.high - range.low) return range.low + index;
    index -= range.high - range.low + 1;
  }
  return values_.at(index);
}

int64_t Domain::index_of(const Value& value) const {
  if (is_list()) return std::ranges::find(values_, value) - values_.begin();
  const int64_t integer = as_integer(value);
  int64_t index = 0;
  for (const Range& range : ranges_) {
    if (integer <= range.high) return index + std::max<int64_t>(integer - range.low, 0);
    index += range.high - range.low + 1;
  }
  return index - 1;
}

Domain Domain::intersect(const Domain& other) const {
  Domain common;
  if (is_list() || other.is_list()) {
    for (const Value& value : is_list() ? values_ : other.values_) {
      if (contains(value) && other.contains(value)) common.values_.push_back(value);
    }
    return common;
  }
  for (const Range& a : ranges_) {
    for (const Range& b : other.ranges_) {
      const Range both{.low = std::max(a.low, b.low), .high = std::min(a.high, b.high)};
      if (both.low <= both.high) common.ranges_.push_back(both);
    }
  }
  return common;
}

std::vector<std::string> Domain::parts() const {
  std::vector<std::string> parts;
  for (const Value& value : distinct()) parts.push_back(to_string(value));
  for (const auto [low, high] : ranges_)
    parts.push_back(low == high ? std::to_string(low) : fmt::format("{}..{}", low, high));
  return parts;
}

std::string Domain::describe() const { return join_words(parts(), "or"); }

std::string Domain::text() const { return fmt::format("{}", fmt::join(parts(), ",")); }

Value resolve_value(const Value& value, const Domain& domain) {
  if (!std::holds_alternative<std::string>(value) || domain.contains(value)) return value;
  std::vector<std::string> names(domain.list().size());
  std::ranges::transform(domain.list(), names.begin(), [](const Value& each) { return to_string(each); });
  return parse_value(resolve_alias(as_word(value), names));
}

}  // namespace tilefuzz
