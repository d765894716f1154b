// The problem as named keys: the names that case files, --set and targets' rules use.
#pragma once

#include <span>
#include <string_view>

#include "harness/model/value.h"
#include "reference/problem/problem.h"

namespace tilefuzz {

struct ProblemKey {
  std::string_view name;
  std::string_view values;   // Where a target declares none.
  std::string_view follows;  // Or the key that it then equals.
  Value (*get)(const Problem&);
  void (*set)(Problem&, const Value&);  // Throws BadInput for a value that no problem can have.
  // An optional key exists only for a target that declares it, and is stored only where it is not at its default. Its
  // name is free for a target's own use: see harness/space/optional_keys.h.
  bool is_optional = false;
  std::string_view needs;  // Another optional key, without which this one means nothing.

  [[nodiscard]] bool is_default(const Problem& problem) const { return get(problem) == parse_value(values); }
};

// In the order that they are drawn. A target's config comes after the first kKeysBeforeConfig.
std::span<const ProblemKey> problem_keys();
constexpr size_t kKeysBeforeConfig = 3;
constexpr size_t kMostProblemKeys = 128;
const ProblemKey* find_problem_key(std::string_view name);

// These throw BadInput, saying what would do.
Type to_type(const Value& value);
Granularity to_granularity(const Value& value);

// Whether a word is a value of some problem key, so that expressions may write it without quotes.
bool is_problem_word(std::string_view word);

}  // namespace tilefuzz
