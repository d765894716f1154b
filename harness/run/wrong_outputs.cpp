#include "harness/run/wrong_outputs.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilefuzz {

WrongValues classify_wrong_values(std::span<const Expected> expected, std::span<const double> seen) {
  constexpr size_t kFewest = 16;  // Fewer small integers could match by chance.
  std::vector<double> right;
  std::vector<double> nonzero;
  bool is_exact = true;
  for (size_t i = 0; i < expected.size(); ++i) {
    is_exact &= expected[i].low == expected[i].high;
    if (expected[i].admits(seen[i])) continue;
    right.push_back(expected[i].low);
    if (seen[i] != 0) nonzero.push_back(seen[i]);
  }
  if (right.size() < kFewest) return WrongValues::unclear;
  if (nonzero.empty()) return WrongValues::zeros;
  if (!is_exact) return WrongValues::unclear;
  if (std::ranges::any_of(nonzero, [](double value) { return std::isnan(value); })) return WrongValues::other;
  std::ranges::sort(right);
  std::ranges::sort(nonzero);
  return std::ranges::includes(right, nonzero) ? WrongValues::moved : WrongValues::other;
}

std::string describe_wrong(const Problem& problem, std::span<const WrongOutput> examples) {
  std::string lines;
  for (const WrongOutput& wrong : examples) {
    const Expected& e = wrong.expected;
    std::string should = e.low == e.high ? fmt::format("be {}", e.low) : fmt::format("lie in [{}, {}]", e.low, e.high);
    if (std::isnan(e.value) && e.low > e.high) should = "be NaN";
    if (e.is_untouched) should = fmt::format("not be written: it was {}", e.value);
    lines += fmt::format("{}{} is {}, and should {}", lines.empty() ? "" : "\n", name_output(problem, wrong.index),
                         wrong.seen, should);
  }
  return lines;
}

std::string describe_slice(Role sliced, bool keeps_some, int64_t terms, int64_t first_k) {
  const std::string zero = fmt::format(", with {} {}zero", info_of(sliced).symbol, keeps_some ? "mostly " : "");
  return terms == 0 ? zero : fmt::format("{} outside {} of the k (one is {})", zero, terms, first_k);
}

Result unsettled() {
  return {.status = Status::unchecked,
          .reason = "sums too large for the declared accumulator bits were inexact, and no slice of K was wrong"};
}

}  // namespace tilefuzz
