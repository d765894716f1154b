// A set of a product's terms, as one simple condition on each of the batch, m, n and k.
#pragma once

#include <vector>

#include "fuzz/diagnosis/formula.h"

namespace tilefuzz {

enum Coordinate : uint8_t { kBatchIndex, kMIndex, kNIndex, kKIndex };
inline constexpr VariableNames kTermNames{"batch", "m", "n", "k"};

class Region {
 public:
  struct Test {
    enum class Form : uint8_t { always, tail, overlap, last_block, periodic, range };

    Form form = Form::always;
    int64_t period = 1;
    int64_t low = 0;
    int64_t high = INT64_MAX;  // Included.

    [[nodiscard]] bool holds(int64_t v, int64_t extent) const;
  };

  // Whether rows count from the start of the problem, or of their group.
  enum class Frame : uint8_t { problem, group };
  struct Place {
    Coordinates at;
    Coordinates extents;
  };

  // The simplest that holds all of `inside` and none of `outside`, if there is one.
  static std::optional<Region> fit(std::span<const Place> inside, std::span<const Place> outside,
                                   const Coordinates& tile);

  [[nodiscard]] bool holds(const Place& place) const;
  // Empty where it is everything.
  [[nodiscard]] std::string text(Frame frame) const;

 private:
  std::array<Test, kVariables> tests_;
};

}  // namespace tilefuzz
