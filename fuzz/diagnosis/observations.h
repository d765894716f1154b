// Finds what each output is really made of. One operand selects a k, and the other, or a scale, holds the code of
// its own index, as in the identity encodings. Only 0 to 4 are used, which every type holds.
#pragma once

#include <functional>

#include "fuzz/diagnosis/inputs.h"

namespace tilefuzz {

// A kernel's outputs for a problem's operands, where D starts as `prefill` if that is given.
using Measure = std::function<std::vector<double>(const Operands& x, std::optional<double> prefill)>;

enum class Effect : uint8_t {
  right,
  replaced,  // Another entry is used instead.
  extra,     // Another entry is used as well.
  missing,
  repeated,
  unclear,
  // Of the output.
  unwritten,
  accumulated,
  constant,
};

struct Observation {
  Coordinates at;
  Effect effect = Effect::right;
  Entry entry;  // The other one. For `repeated`, its line is how many times.
};

// An output that is wrong when all inputs are zero has no other observations.
using Observations = std::map<Role, std::vector<Observation>, ByUse>;

// What an input gives to a term, as an observation has it.
double contribution(const InputTables& tables, const Operands& x, Role input, const Observation& s);

Observations observe(const InputTables& tables, const Measure& measure);

}  // namespace tilefuzz
