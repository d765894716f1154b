// The table of activation functions.
#pragma once

#include <array>
#include <numbers>
#include <string_view>

#include "reference/problem/operations.h"

namespace tilefuzz {

struct FunctionInfo {
  std::string_view name;
  double (*value)(double);
  // A function that kernels approximate falls to one least value, here, and then rises. Zero for an exact one, which
  // never falls.
  double lowest_at = 0;

  [[nodiscard]] bool is_approximated() const { return lowest_at != 0; }
};

inline constexpr std::array<FunctionInfo, 7> kFunctions{{
    {"none", [](double x) { return x; }},
    {"relu", [](double x) { return std::max(x, 0.0); }},
    {"relu2", [](double x) { return x > 0 ? x * x : 0; }},
    {"gelu", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, -0.7517915247},
    {"gelu_tanh", [](double x) { return x * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2; },
     -0.7524614221},
    {"gelu_quick", [](double x) { return x / (1 + std::exp(-1.702 * x)); }, -0.7511542554},
    {"silu", [](double x) { return x / (1 + std::exp(-x)); }, -1.2784645428},
}};

constexpr const FunctionInfo& info_of(Function function) { return kFunctions[static_cast<size_t>(function)]; }

}  // namespace tilefuzz
