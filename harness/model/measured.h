// Where a bug was seen to show, and where not. It bounds what a known finding covers.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tilefuzz {

class JsonField;

constexpr int64_t kMeasuredVersion = 1;

// In the order that reports show them.
template <class T>
using Named = std::vector<std::pair<std::string, T>>;

// Expressions that all hold where a bug shows, such as "n_repeat > 1" and "k % tile_k != 0".
using Conditions = std::vector<std::string>;

struct Trigger {
  Conditions conditions;
  bool is_sharp = true;              // Every case that met them failed.
  bool spares_exact_inputs = false;  // It was seen only with another encoding than `exact`.
  // The cases that were tried, by whether they meet the conditions.
  int64_t failed_inside = 0;
  int64_t passed_inside = 0;
  int64_t failed_outside = 0;
  int64_t passed_outside = 0;

  bool operator==(const Trigger&) const = default;
};

struct Measured {
  int64_t version = kMeasuredVersion;
  std::vector<Trigger> triggers;  // The bug shows under any of them.
  Named<std::string> within;      // The values that each key could take, as --set writes them.
  // Cases that meet a trigger and passed, each as the keys in which it differs from the finding's own. If one fails
  // later, the bug is no longer the one that was measured.
  std::vector<Named<std::string>> passes;

  bool operator==(const Measured&) const = default;
};

void transfer(const JsonField& field, Measured& measured);

}  // namespace tilefuzz
