// What looks like a slip of the pen in a target's declaration, and would else go without a word.
#pragma once

#include <set>

#include "harness/space/space.h"

namespace tilefuzz {

// A sentence for each key of the config that nothing reads, and each quoted word in a rule that nothing can equal,
// where a real one is close to it. `keys_read` are those that the target's build and run have read.
std::vector<std::string> find_slips(const Space& space, const std::set<std::string>& keys_read);

}  // namespace tilefuzz
