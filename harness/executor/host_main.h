// The entry point of a host process.
#pragma once

#include "harness/target/host.h"

namespace tilefuzz {

// The whole life of a host. `arguments` are those that TargetHost and ExecutorService add to its command.
int run_host(const TargetLoader& load, const std::vector<std::string>& arguments);

}  // namespace tilefuzz
