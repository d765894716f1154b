#include "reference/inputs/index_code.h"

namespace tilefuzz {

IndexCode::IndexCode(std::vector<double> alphabet, int64_t elements) : alphabet_(std::move(alphabet)) {
  const int64_t base = std::ssize(alphabet_);
  for (int64_t reach = base; reach < elements; reach *= base) ++digits_;
}

double IndexCode::value_of(int64_t index, int64_t digit) const {
  const int64_t base = std::ssize(alphabet_);
  int64_t check = 1;
  for (int64_t place = 0; place + 1 < digits_; ++place, index /= base) {
    if (place == digit % digits_) return alphabet_[index % base];
    check += index % base;
  }
  return alphabet_[check % base];
}

std::optional<int64_t> IndexCode::read(std::span<const double> values) const {
  if (std::ssize(values) != digits_) return std::nullopt;
  int64_t index = 0;
  for (int64_t place = digits_ - 2; place >= 0; --place) {
    const auto found = std::ranges::find(alphabet_, values[place]);
    if (found == alphabet_.end()) return std::nullopt;
    index = index * std::ssize(alphabet_) + (found - alphabet_.begin());
  }
  if (value_of(index, digits_ - 1) != values.back()) return std::nullopt;
  return index;
}

}  // namespace tilefuzz
