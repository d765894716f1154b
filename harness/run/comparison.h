// Whether two devices give a case the same output, bit for bit.
#pragma once

#include "harness/run/session.h"

namespace tilefuzz {

struct Comparison {
  enum class Outcome : uint8_t { equal, different, not_compared };

  Outcome outcome;
  std::string reason;  // Empty where they are equal.
};

// Throws what Runner does.
Comparison compare_devices(Session& first, Session& second, const Case& c);

}  // namespace tilefuzz
