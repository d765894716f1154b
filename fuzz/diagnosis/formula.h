// The formulas that index arithmetic is made of: sums of terms such as v / 4 % 8 * 2.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

namespace tilefuzz {

constexpr size_t kVariables = 4;
using Coordinates = std::array<int64_t, kVariables>;
using VariableNames = std::array<const char*, kVariables>;

struct Formula {
  struct Sample {
    Coordinates at;
    int64_t value;
  };

  // For each variable v, the weight of v / divisor, by the divisor. Every sum of digits has just one such form.
  std::array<std::map<int64_t, int64_t>, kVariables> weights;
  int64_t constant = 0;

  // The formula of a few terms that gives every sample, if there is one.
  static std::optional<Formula> fit(std::span<const Sample> samples);

  [[nodiscard]] int64_t at(const Coordinates& point) const;
  [[nodiscard]] bool is_constant() const;
  // In C.
  [[nodiscard]] std::string text(const VariableNames& names) const;
  Formula& operator+=(const Formula& other);
};

}  // namespace tilefuzz
