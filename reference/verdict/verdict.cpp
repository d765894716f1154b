#include "reference/verdict/verdict.h"
#include <algorithm>

namespace tilefuzz {

Verdict judge(std::span<const Expected> expected, std::span<const double> seen) {
  constexpr size_t kExamples = 8;
  Verdict verdict;
  for (size_t i = 0; i < expected.size(); ++i) {
    const Expected& e = expected[i];
    if (!e.admits(seen[i])) {
      ++verdict.wrong;
      if (verdict.examples.size() < kExamples) verdict.examples.push_back({static_cast<int64_t>(i), seen[i], e});
    } else if (e.aims_exact) {
      ++(std::abs(seen[i] - e.value) <= e.slack ? verdict.checked : verdict.suspect);
    } else {
      ++(e.low != e.high && e.admits(0) ? verdict.unchecked : verdict.checked);
    }
  }
  return verdict;
}

namespace {

using RunSlice = std::function<std::optional<Verdict>(const Operands&)>;

std::optional<SliceVerdict> find_wrong_slice(const Operands& x, const RunSlice& run) {
  // Enough to walk the whole tree at K = 65,536 with 8 accumulator bits.
  constexpr int kMostRuns = 2048;
  struct Range {
    int64_t begin;
    int64_t end;
  };
  std::vector<Range> suspects{{.begin = 0, .end = std::ssize(x.k_order)}};
  for (int runs = 0; !suspects.empty() && runs < kMostRuns;) {
    const auto [begin, end] = suspects.back();
    suspects.pop_back();
    if (end - begin < 2) continue;
    // An even cut keeps cancelling pairs together, and so each slice's result small.
    const int64_t middle = begin + std::max<int64_t>((end - begin + 2) / 4 * 2 - (end - begin == 2 ? 1 : 0), 1);
    for (const Range half : {Range{.begin = middle, .end = end}, Range{.begin = begin, .end = middle}}) {
      ++runs;
      const std::optional<Verdict> verdict = run(x.slice(half.begin, half.end));
      if (!verdict) return std::nullopt;
      if (verdict->wrong > 0) {
        return SliceVerdict{.verdict = *verdict, .first_k = x.k_order[half.begin], .terms = half.end - half.begin};
      }
      if (verdict->suspect > 0) suspects.push_back(half);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<SliceVerdict> confirm_in_slices(const Operands& x, bool divides, const RunSlice& run) {
  if (!divides) return find_wrong_slice(x, run);
  const std::optional<Verdict> of_addends = run(x.slice(0, 0));
  if (!of_addends) return std::nullopt;
  if (of_addends->wrong > 0) return SliceVerdict{.verdict = *of_addends, .first_k = 0, .terms = 0};
  Operands terms = x;
  for (const Role role : kAllRoles) {
    if (info_of(role).use == Use::addend) std::ranges::fill(terms[role], 0.0);
  }
  return find_wrong_slice(terms, run);
}

}  // namespace tilefuzz
