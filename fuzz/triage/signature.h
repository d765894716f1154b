// What makes a finding the same finding: its target, its kind, and the conditions without which its shrunk case
// passes. Never a shape, a seed, a line number or a fault's name.
#pragma once

#include <string>
#include <vector>

#include "fuzz/triage/neighbours.h"
#include "harness/model/finding.h"

namespace tilefuzz {

constexpr int kSignatureVersion = 1;

struct Condition {
  std::string key;
  std::string expression;  // Such as "n_repeat > 1", or "k % tile_k != 0".

  static Condition parse(const std::string& expression) {
    return {.key = expression.substr(0, expression.find(' ')), .expression = expression};
  }
  bool operator==(const Condition&) const = default;
};

struct Signature {
  std::string target;
  Kind kind = Kind::mismatch;
  std::vector<Condition> conditions;

  [[nodiscard]] Conditions expressions() const;
  [[nodiscard]] std::string id() const;
  [[nodiscard]] std::string title() const;
};

std::vector<Condition> find_conditions(const Space& space, const Case& shrunk, const Oracle& oracle);

bool meets(const Space& space, const Case& c, const Condition& condition);
// The nearest legal case that does not meet the condition.
std::optional<Case> without(const Space& space, const Case& c, const Condition& condition);

}  // namespace tilefuzz
