// Finds the variant of a problem that a kernel really solves.
#pragma once

#include "harness/run/runner.h"

namespace tilefuzz {

// The first whose reference admits the kernel's outputs on all the cases, under several encodings, where the true
// reference does not. Throws what Runner does.
std::optional<std::string> find_variant(Runner& runner, std::span<const Case> cases, int64_t tile_m);

// Where no slip fits: a zero or a scale whose values the wrong outputs depend on, in all of the cases.
std::optional<std::string> find_faulty_tensor(Runner& runner, std::span<const Case> cases);

}  // namespace tilefuzz
