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

}  // namespace tilefuzz
