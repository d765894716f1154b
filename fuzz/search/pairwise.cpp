#include "fuzz/search/pairwise.h"

namespace tilefuzz {

std::vector<uint64_t> pairs_in(const Space& space, const Case& c, const KeySet& among) {
  const Point point = space.point_of(c);
  std::vector<uint64_t> values;
  std::vector<uint64_t> pairs;
  for (size_t i = 0; i < point.size(); ++i) {
    const Key& key = space.keys()[i];
    if (!among.test(i) || !key.changes_code || !key.is_free() || key.domain.size() == 1) continue;
    values.push_back(Random::mix((i + 1) << 32 | static_cast<uint32_t>(key.domain.index_of(point[i]))));
    for (const uint64_t other : values) pairs.push_back(values.back() + other);
  }
  return pairs;
}

// A short campaign has only a few families. So the first of each is chosen with more care, and only by what it fixes
// for the rest: they will vary the other keys anyway.
std::optional<Case> PairwiseKeys::draw(const Case* first) {
  const bool founds_family = first == nullptr && space_.declaration().shares_compiles();
  const int candidates = founds_family ? 32 : 8;
  const KeySet counted = founds_family ? space_.family_keys() : ~KeySet();
  std::optional<Case> best;
  int64_t most_new = -1;
  for (int candidate = 0; candidate < candidates; ++candidate) {
    std::optional<Case> c = first != nullptr ? generator_.draw_relative(*first, space_.family_keys(), random_)
                                             : generator_.decode(generator_.random_choices(random_));
    if (!c || (first != nullptr && drawn_.contains(space_.build_key_at(space_.point_of(*c))))) continue;
    const int64_t count =
        std::ranges::count_if(pairs_in(space_, *c, counted), [&](uint64_t pair) { return !covered_.contains(pair); });
    if (count <= most_new) continue;
    best = std::move(c);
    most_new = count;
  }
  if (!best) return std::nullopt;
  for (const uint64_t pair : pairs_in(space_, *best)) covered_.insert(pair);
  drawn_.insert(space_.build_key_at(space_.point_of(*best)));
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
