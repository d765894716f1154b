#include "fuzz/search/pairwise.h"

namespace tilefuzz {

std::vector<uint64_t> pairs_in(const Space& space, const Case& c) {
  const Point point = space.point_of(c);
  std::vector<uint64_t> values;
  std::vector<uint64_t> pairs;
  for (size_t i = 0; i < point.size(); ++i) {
    const Key& key = space.keys()[i];
    if (!key.changes_code || !key.is_free() || key.domain.size() == 1) continue;
    values.push_back(Random::mix((i + 1) << 32 | static_cast<uint32_t>(key.domain.index_of(point[i]))));
    for (const uint64_t other : values) pairs.push_back(values.back() + other);
  }
  return pairs;
}

std::optional<Case> PairwiseKeys::draw(const Case* first) {
  constexpr int kCandidates = 8;
  std::optional<Case> best;
  std::vector<uint64_t> best_pairs;
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    std::optional<Case> c = first != nullptr ? generator_.draw_relative(*first, space_.family_keys(), random_)
                                             : generator_.decode(generator_.random_choices(random_));
    if (!c) continue;
    std::vector<uint64_t> pairs = pairs_in(space_, *c);
    std::erase_if(pairs, [&](uint64_t pair) { return covered_.contains(pair); });
    if (best && pairs.size() <= best_pairs.size()) continue;
    best = std::move(c);
    best_pairs = std::move(pairs);
  }
  covered_.insert(best_pairs.begin(), best_pairs.end());
  return best;
}

std::vector<Choices> PairwiseKeys::draw_family() {
  const std::optional<Case> first = draw(nullptr);
  if (!first) return {generator_.random_choices(random_)};
  std::vector<Choices> family{generator_.encode(*first)};
  for (size_t i = 1; i < kLargestFamily && space_.declaration().shares_compiles(); ++i) {
    if (const std::optional<Case> relative = draw(&*first)) family.push_back(generator_.encode(*relative));
  }
  return family;
}

std::vector<Choices> PairwiseKeys::next() {
  for (; to_skip_ > 0; --to_skip_) draw_family();
  to_skip_ = workers_ - 1;
  return draw_family();
}

}  // namespace tilefuzz
