// Some of a space's keys, by their places in it.
#pragma once

#include <bitset>

#include "harness/model/problem_keys.h"

namespace tilefuzz {

// The problem has room of its own, so a key that it gains takes none from a target.
constexpr size_t kMostConfigKeys = 128;
using KeySet = std::bitset<kMostProblemKeys + kMostConfigKeys>;

// Of a set that is not empty.
inline size_t first_key(const KeySet& keys) {
  size_t key = 0;
  while (!keys.test(key)) ++key;
  return key;
}

// Zero for an empty set.
inline size_t last_key(const KeySet& keys) {
  size_t key = keys.size() - 1;
  while (key > 0 && !keys[key]) --key;
  return key;
}

}  // namespace tilefuzz
