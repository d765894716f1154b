// Writes each element's own index into a tensor, one digit in each run. Where the other operand selects a single k, an
// output's values over all the runs name the element that it came from. The identity encodings each run one digit, and
// diagnosis runs them all.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tilefuzz {

class IndexCode {
 public:
  // `alphabet` has the value of each digit. None may be zero, which would look like a lost term.
  IndexCode(std::vector<double> alphabet, int64_t elements);

  // The last is a check digit: two summed elements would else name a third.
  [[nodiscard]] int64_t digits() const { return digits_; }
  // `digit` wraps after the check digit.
  [[nodiscard]] double value_of(int64_t index, int64_t digit) const;
  // The index that one value for each digit names, if they name any.
  [[nodiscard]] std::optional<int64_t> read(std::span<const double> values) const;

  // Sets each element to value_of(its index, digit).
  template <class Real>
  void fill(std::vector<Real>& values, int64_t digit) const {
    // While only the lowest digit of the index changes, it and the check digit count on, and the others stay.
    const int64_t place = digit % digits_;
    const bool counts = place == 0 || place == digits_ - 1;
    for (size_t first = 0; first < values.size(); first += alphabet_.size()) {
      auto letter = std::ranges::find(alphabet_, value_of(static_cast<int64_t>(first), digit));
      for (Real& value : std::span(values).subspan(first, std::min(alphabet_.size(), values.size() - first))) {
        value = static_cast<Real>(*letter);
        if (counts && ++letter == alphabet_.end()) letter = alphabet_.begin();
      }
    }
  }

 private:
  std::vector<double> alphabet_;
  int64_t digits_ = 2;
};

}  // namespace tilefuzz
