// Debian 12 has Catch2 2, and later releases have 3.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#define CONTAINS(text) Catch::Matchers::ContainsSubstring(text)
#else
#include <catch2/catch.hpp>
#define CONTAINS(text) Catch::Matchers::Contains(text)
#endif
