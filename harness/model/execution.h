// What ran a case. Every result says so.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tilefuzz {

enum class Execution : uint8_t {
  hardware,
  emulated,
  none,  // Its code was only compiled.
};

inline constexpr std::array<std::string_view, 3> kExecutionNames{"hardware", "emulated", "none"};
constexpr std::string_view name_of(Execution execution) { return kExecutionNames[static_cast<size_t>(execution)]; }

}  // namespace tilefuzz
