// Reads the values of options.
#pragma once

#include <cstdint>
#include <string>

namespace tilefuzz {

// "90", "90s", "10m" or "1.5h", in seconds. These throw BadInput, naming the option.
double parse_duration(const std::string& text, const char* option);
int64_t parse_count(const std::string& text, const char* option, int64_t low, int64_t high);

}  // namespace tilefuzz
