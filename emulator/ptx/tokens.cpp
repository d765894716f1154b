#include "emulator/ptx/tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "emulator/byte_reader.h"

namespace tilefuzz::emu::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_word(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' || c == '%'; }

size_t token_length(std::string_view text) {
  const char first = text[0];
  if (first == '"') return std::min(text.find('"', 1), text.size() - 1) + 1;
  if (!starts_word(first) && !is_digit(first) && first != '.') return 1;
  size_t end = 1;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    if (text.substr(end).starts_with("::")) {
      ++end;
    } else if (c == '+' || c == '-') {
      const bool in_exponent = is_digit(first) && (text[end - 1] | 0x20) == 'e' && text.find('.') < end;
      if (!in_exponent) break;
    } else if (c == '%' || (!starts_word(c) && !is_digit(c) && (c != '.' || first == '.'))) {
      break;
    }
  }
  return end;
}

}  // namespace

bool Tokens::at_number() const { return !token_.empty() && (is_digit(token_[0]) || token_ == "-"); }
bool Tokens::at_word() const { return !token_.empty() && starts_word(token_[0]); }

void Tokens::skip(size_t count) {
  const std::string_view skipped = rest_.substr(0, count);
  line_ += std::ranges::count(skipped, '\n');
  rest_.remove_prefix(skipped.size());
}

void Tokens::skip_blanks() {
  while (!rest_.empty()) {
    if (static_cast<u8>(rest_[0]) <= ' ') {
      line_ += rest_[0] == '\n' ? 1 : 0;
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("//")) {
      skip(rest_.find('\n'));
    } else if (rest_.starts_with("/*")) {
      skip(rest_.find("*/", 2));
      skip(2);
    } else {
      break;
    }
  }
}

std::string_view Tokens::next() {
  const std::string_view taken = token_;
  skip_blanks();
  token_ = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
  rest_.remove_prefix(token_.size());
  return taken;
}

bool Tokens::take(std::string_view token) {
  if (token_ != token) return false;
  next();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!take(token)) fail(fmt::format("'{}'", token));
}

std::string_view Tokens::word() {
  if (!at_word()) fail("a name");
  return next();
}

Node Tokens::number() {
  const bool negative = take("-");
  std::string_view text = token_;
  Node node;
  const auto read = [&](auto& value, auto... base) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
    if (error != std::errc{} || end != text.data() + text.size()) fail("a number");
  };
  const int prefix = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
  if (prefix == 'f' || prefix == 'd') {
    text.remove_prefix(2);
    read(node.value, 16);
    node.kind = prefix == 'f' ? Node::Kind::single : Node::Kind::real;
    node.value ^= u64{negative} << (prefix == 'f' ? 31 : 63);
  } else if (text.find('.') != std::string_view::npos) {
    double value = 0;
    read(value);
    node = {.kind = Node::Kind::real, .value = to_bits(negative ? -value : value)};
  } else {
    if (text.ends_with('U')) text.remove_suffix(1);
    if (prefix == 'x' || prefix == 'b') text.remove_prefix(2);
    const int plain_base = text.starts_with('0') ? 8 : 10;
    read(node.value, prefix == 'x' ? 16 : prefix == 'b' ? 2 : plain_base);
    if (negative) node.value = 0 - node.value;
  }
  next();
  return node;
}

u64 Tokens::integer(u64 most) {
  const Node node = number();
  if (node.kind != Node::Kind::integer || node.value > most) fail(fmt::format("a number up to {} before this", most));
  return node.value;
}

void Tokens::skip_line() {
  skip(rest_.find('\n'));
  next();
}

void Tokens::skip_past(char sign) {
  while (!take({&sign, 1})) {
    if (next().empty()) fail(fmt::format("'{}'", sign));
  }
}

void Tokens::fail(const std::string& expected) const {
  if (token_.empty()) throw DamagedCode(fmt::format("the PTX is truncated: {} should follow line {}", expected, line_));
  throw DamagedCode(
      fmt::format("line {} of the PTX has '{}', where {} should be", line_, token_.substr(0, 40), expected));
}

}  // namespace tilefuzz::emu::ptx
