// The executor: the one process that holds a device, and runs every client's jobs on it.
#pragma once

#include <string>

#include "harness/target/host.h"

namespace tilefuzz {

// Serves until it is killed, or until a fault spoils the device. ExecutorService starts it.
[[noreturn]] void run_executor(const TargetLoader& load, int shared_fd, const std::string& device, int number);

}  // namespace tilefuzz
