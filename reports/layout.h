// The pieces that text reports are made of.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tilefuzz {

// "1 case", "2 cases".
std::string counted(int64_t count, std::string_view noun);

// An indented paragraph with its label in the margin, or nothing where the text is empty.
std::string labelled(std::string_view label, const std::string& text);

// Joined, in lines of about 100 columns.
std::string wrapped(const std::vector<std::string>& items, std::string_view separator);

// Quoted for a shell.
std::string for_shell(const std::string& word);

}  // namespace tilefuzz
