// A set of a product's terms, as one simple condition on each of the batch, m, n and k.
#pragma once

#include <vector>

#include "fuzz/diagnosis/formula.h"

namespace tilefuzz {

enum Axis : uint8_t { kBatch, kM, kN, kK };
inline constexpr VariableNames kTermNames{"batch", "m", "n", "k"};

class Region {
 public:
  struct Test {
    enum class Form : uint8_t { always, tail, last_block, periodic, range };

    Form form = Form::always;
    int64_t period = 1;
    int64_t low = 0;
    int64_t high = INT64_MAX;  // Included.

    [[nodiscard]] bool holds(int64_t v, int64_t extent) const;
  };

  // The simplest that holds all of `inside` and none of `outside`, if there is one.
  static std::optional<Region> fit(std::span<const Coordinates> inside, std::span<const Coordinates> outside,
                                   const Coordinates& extents, const Coordinates& tile);

  [[nodiscard]] bool holds(const Coordinates& at, const Coordinates& extents) const;
  // Empty where it is everything.
  [[nodiscard]] std::string text() const;

 private:
  std::array<Test, kVariables> tests_;
};

}  // namespace tilefuzz
