// A target's code runs only in host processes, so that nothing it does can harm a campaign. A host either answers
// questions (what it declares, and its device code for a build key) or is the executor.
#pragma once

#include <tilefuzz/abi.h>

#include <functional>
#include <string>
#include <vector>

#include "harness/space/declaration.h"

namespace tilefuzz {

// Gives the target, or throws BadInput.
using TargetLoader = std::function<const tf_target*()>;

// The whole life of a host. `arguments` are those that Target and ExecutorService add to the host's command.
int run_host(const TargetLoader& load, const std::vector<std::string>& arguments);

// These throw BadInput.
const tf_target& checked_target(const TargetLoader& load);
Declaration read_declaration(const tf_target& target);

}  // namespace tilefuzz
