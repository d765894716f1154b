// One target on one device, with an executor of its own, for the commands that run given cases.
#pragma once

#include "harness/executor/service.h"
#include "harness/run/runner.h"

namespace tilefuzz {

struct Session {
  Session(Target from, DeviceSpec on, double watchdog_seconds)
      : target(std::move(from)),
        device(std::move(on)),
        space(target.declaration, device.arch),
        executor(target, device, 1, watchdog_seconds),
        runner(target, space, device, executor.shared_fd(), 0) {}

  Target target;
  DeviceSpec device;
  Space space;
  ExecutorService executor;
  Runner runner;
};

}  // namespace tilefuzz
