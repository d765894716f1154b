// The relations that a case stands in. They and their pairs are the feedback to libFuzzer, because most real bugs
// need two things at once.
#pragma once

#include <string>
#include <vector>

#include "harness/space/space.h"

namespace tilefuzz {

// Such as "m: tile + 1", or "a_scale along k: finer than the tile".
std::vector<std::string> relations_of(const Case& c, const Space& space);

// Those that some target can meet, so that a summary can show which were never reached.
const std::vector<std::string>& all_relations();
// Those, and the ones of the optional parts that a target has.
std::vector<std::string> relations_for(const Declaration& declaration);

// A number for each relation and each value of a key, and for each pair of them.
std::vector<uint32_t> features_of(const Case& c, const Space& space, const std::vector<std::string>& relations);

}  // namespace tilefuzz
