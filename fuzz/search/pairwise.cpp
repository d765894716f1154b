#include "fuzz/search/pairwise.h"

namespace tilefuzz {

std::vector<uint64_t> PairwiseKeys::pairs_in(const Case& c) const {
  const Point point = space_.point_of(c);
  std::vector<uint64_t> values;
  std::vector<uint64_t> pairs;
  for (size_t i = 0; i < point.size(); ++i) {
    const Key& key = space_.keys()[i];
    if (!key.changes_code || key.follows) continue;
    values.push_back(Random::mix(i << 32 | static_cast<uint32_t>(key.domain.index_of(point[i]))));
    for (const uint64_t other : values) pairs.push_back(values.back() + other);
  }
  return pairs;
}

Choices PairwiseKeys::draw() {
  constexpr int kCandidates = 8;
  Choices best;
  std::vector<uint64_t> best_pairs;
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    const Choices choices = generator_.random_choices(random_);
    const std::optional<Case> c = generator_.decode(choices);
    std::vector<uint64_t> pairs = c ? pairs_in(*c) : std::vector<uint64_t>{};
    std::erase_if(pairs, [&](uint64_t pair) { return covered_.contains(pair); });
    if (candidate > 0 && pairs.size() <= best_pairs.size()) continue;
    best = choices;
    best_pairs = std::move(pairs);
  }
  covered_.insert(best_pairs.begin(), best_pairs.end());
  return best;
}

Choices PairwiseKeys::next() {
  for (; to_skip_ > 0; --to_skip_) draw();
  to_skip_ = workers_ - 1;
  return draw();
}

}  // namespace tilefuzz
