// The value of one key, and the values that a key may take.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tilefuzz {

// A whole number is always held as an integer, so that equal numbers are equal Values.
using Value = std::variant<int64_t, double, std::string>;

Value make_number(double number);
// A number where the text is one, else a word.
Value parse_value(std::string_view text);
std::string to_string(const Value& value);
// "90s", "10m" or "2h", in seconds. Throws BadInput, naming `option`.
double parse_duration(const std::string& text, const char* option);

// These throw BadInput where the value is of another kind.
double as_number(const Value& value);
int64_t as_integer(const Value& value);
const std::string& as_word(const Value& value);

class Domain {
 public:
  // Values and ranges between commas: "f16,bf16", "1..64", "1,7,32..48". Throws BadInput.
  static Domain parse(std::string_view text);
  explicit Domain(std::vector<Value> values) : values_(std::move(values)) {}
  Domain(int64_t low, int64_t high) : ranges_{{.low = low, .high = high}} {}

  // Either a list, simplest first and with repeats as weights, or ascending ranges of integers.
  [[nodiscard]] bool is_list() const { return ranges_.empty(); }
  [[nodiscard]] const std::vector<Value>& list() const { return values_; }
  [[nodiscard]] std::vector<Value> distinct() const;

  [[nodiscard]] bool empty() const { return values_.empty() && ranges_.empty(); }
  [[nodiscard]] bool contains(const Value& value) const;
  [[nodiscard]] Value simplest() const { return is_list() ? values_.front() : Value(ranges_.front().low); }
  [[nodiscard]] int64_t size() const;
  [[nodiscard]] Value at(int64_t index) const;
  // Of a value that it contains, or for ranges, of the nearest integer that it does.
  [[nodiscard]] int64_t index_of(const Value& value) const;

  [[nodiscard]] Domain intersect(const Domain& other) const;
  // "1, 2 or 4".
  [[nodiscard]] std::string describe() const;
  // As `parse` reads it.
  [[nodiscard]] std::string text() const;

 private:
  struct Range {
    int64_t low;
    int64_t high;
  };
  Domain() = default;
  [[nodiscard]] std::vector<std::string> parts() const;

  std::vector<Value> values_;
  std::vector<Range> ranges_;
};

// The domain's value that `value` is another name for, or else `value` itself.
Value resolve_value(const Value& value, const Domain& domain);

}  // namespace tilefuzz
