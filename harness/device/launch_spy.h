// The kernels that a library launches on an NVIDIA GPU, from CUPTI's callbacks.
#pragma once

#include <mutex>

#include "emulator/coverage.h"

namespace tilefuzz {

class LaunchSpy {
 public:
  // Null where there is no CUPTI, or another tool holds it, as a profiler or compute-sanitizer does.
  // There is one for the process.
  static LaunchSpy* start();

  // Launches from now on are added to `coverage`, unless it is null. They may come from any thread. Gives the one
  // before.
  emu::Coverage* log_to(emu::Coverage* coverage);

 private:
  struct Call;
  static void on_call(void* spy, int domain, uint32_t function, const Call* call);

  std::mutex mutex_;
  emu::Coverage* coverage_ = nullptr;
};

}  // namespace tilefuzz
