// PTX's tokens, one at a time.
#pragma once

#include <string>
#include <string_view>

#include "emulator/ptx/syntax.h"

namespace tilefuzz::emu::ptx {

// A token is a word, a .directive, a number, a string or one sign. Its functions throw DamagedCode.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { next(); }

  // Empty at the end.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] u32 line() const { return line_; }
  [[nodiscard]] bool at_number() const;
  [[nodiscard]] bool at_word() const;

  std::string_view next();
  bool take(std::string_view token);
  void expect(std::string_view token);
  std::string_view word();
  Node number();
  u64 integer(u64 most);

  void skip_line();
  void skip_past(char sign);

  [[noreturn]] void fail(const std::string& expected) const;

 private:
  void skip_blanks();
  void skip(size_t count);

  std::string_view rest_;
  std::string_view token_;
  u32 line_ = 1;
};

}  // namespace tilefuzz::emu::ptx
