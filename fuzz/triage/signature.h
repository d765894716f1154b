// What makes a finding the same finding: its target, its kind, and its site or else its conditions. Never a seed, a
// line number or a fault's name.
#pragma once

#include <span>

#include "harness/model/finding.h"

namespace tilefuzz {

constexpr int kSignatureVersion = 1;

struct Signature {
  std::string target;
  Kind kind = Kind::mismatch;
  Site site;
  Conditions conditions;

  [[nodiscard]] std::string id() const;
  // `is_sharp` where every case that meets the conditions fails.
  [[nodiscard]] std::string title(bool is_sharp) const;
  // Several sharp triggers say more than what they have in common.
  [[nodiscard]] std::string title(std::span<const Trigger> triggers) const;
};

// Less those that only say that there is something to compute, such as "k > 0".
Conditions telling_conditions(Conditions conditions);

}  // namespace tilefuzz
