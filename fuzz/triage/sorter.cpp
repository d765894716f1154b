#include "fuzz/triage/sorter.h"

#include <algorithm>

#include "fuzz/triage/shrinker.h"

namespace tilefuzz {
namespace {

// A config's words name variants, each with code of its own.
bool is_same_variant(const Space& space, const Point& a, const Point& b) {
  for (size_t index = 0; index < a.size(); ++index) {
    const Key& key = space.keys()[index];
    const bool is_word = key.problem_key == nullptr && std::holds_alternative<std::string>(a[index]);
    if (is_word && key.changes_code && key.is_free() && a[index] != b[index]) return false;
  }
  return true;
}

}  // namespace

bool Sorter::resembles_earlier(const Case& failing) const {
  const Point point = space_.point_of(failing);
  return std::ranges::any_of(sorts_, [&](const Sort& sort) {
    for (size_t key = 0; key < point.size(); ++key) {
      if (sort.needed.test(key) && point[key] != sort.point[key]) return false;
    }
    return true;
  });
}

Sorter::Sort Sorter::sort_of(Case failing, const Probe& probe) const {
  reset_keys(space_, failing, probe);
  Sort sort{.point = space_.point_of(failing)};
  for (size_t index = 0; index < sort.point.size(); ++index) {
    const Key& key = space_.keys()[index];
    sort.needed[index] = key.changes_code && key.is_free() && sort.point[index] != key.domain.simplest();
  }
  return sort;
}

// A rule or a refusal may keep a key that the bug does not need, so more keys or fewer make no other sort.
bool Sorter::add(const Case& failing, const Probe& probe) {
  for (; !unsorted_.empty(); unsorted_.pop_back()) sorts_.push_back(sort_of(unsorted_.back(), probe));
  if (resembles_earlier(failing)) return false;
  Sort sort = sort_of(failing, probe);
  const bool is_new = std::ranges::none_of(sorts_, [&](const Sort& earlier) {
    const KeySet shared = earlier.needed & sort.needed;
    return (shared == earlier.needed || shared == sort.needed) && is_same_variant(space_, earlier.point, sort.point);
  });
  sorts_.push_back(std::move(sort));
  return is_new;
}

}  // namespace tilefuzz
