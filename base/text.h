// Small things done to strings.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilefuzz {

std::string_view trim(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

// "a, b and c".
std::string join_words(const std::vector<std::string>& words, std::string_view conjunction = "and");

// The one of `known` that `unknown` may be a slip for.
std::optional<std::string> nearest_word(std::string_view unknown, const std::vector<std::string>& known);
// A sentence that suggests the nearest of `known`, or else lists them.
std::string suggest(std::string_view unknown, const std::vector<std::string>& known);

// The last `lines` lines.
std::string tail_of(std::string_view text, size_t lines);

// 128 bits, in hexadecimal.
std::string hash_of(std::string_view bytes);

}  // namespace tilefuzz
