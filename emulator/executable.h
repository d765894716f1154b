// Device code that is ready to launch: an AMDGPU code object, or PTX.
#pragma once

#include <vector>

#include "emulator/coverage.h"
#include "emulator/scheduler.h"

namespace tilefuzz::emu {

class GlobalRaces;

struct KernelLimits {
  uint64_t static_shared_bytes;
  uint64_t local_bytes;  // For each thread.
  int most_threads;
};

class Executable {
 public:
  virtual ~Executable() = default;

  // Runs a kernel to its end. Throws Stop.
  virtual void launch(const Launch& launch, GlobalRaces& global) = 0;

  // The offset and size of each of a kernel's own parameters. Throws Stop.
  virtual std::vector<std::pair<uint64_t, uint64_t>> parameters(const std::string& kernel) = 0;

  // Throws Stop.
  virtual KernelLimits limits(const std::string& kernel) = 0;

  // Adds what has run of a kernel since the last call.
  virtual void take_coverage(const std::string& kernel, Coverage& coverage) = 0;
};

}  // namespace tilefuzz::emu
