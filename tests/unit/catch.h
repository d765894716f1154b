// Debian 12 has Catch2 2, and later releases have 3.
#pragma once

#include <string>

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#define CONTAINS(text) Catch::Matchers::ContainsSubstring(text)
#else
#include <catch2/catch.hpp>
#define CONTAINS(text) Catch::Matchers::Contains(text)
#endif

namespace tilefuzz {

// Ends a test case that cannot run here. Catch2 2 cannot skip, so this prints a line that test_catch.py reports as a
// skip.
[[noreturn]] void skip_test(const std::string& reason);

}  // namespace tilefuzz
