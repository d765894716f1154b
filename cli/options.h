// Reads the values of options.
#pragma once

#include <cstdint>
#include <string>
#include "harness/model/value.h"

namespace tilefuzz {

// Throws BadInput, naming the option.
int64_t parse_count(const std::string& text, const char* option, int64_t low, int64_t high);
// "10" or "10%".
double parse_percent(const std::string& text, const char* option);

}  // namespace tilefuzz
