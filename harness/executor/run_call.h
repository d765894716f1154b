// What a target may ask of the executor while it runs one job: its tensors, more buffers, launches and symbols.
#pragma once

#include "base/shared_library.h"
#include "harness/device/guarded_memory.h"
#include "harness/executor/host_code.h"
#include "harness/executor/protocol.h"
#include "harness/target/call.h"

namespace tilefuzz {

struct LoadedCode {
  std::string hash;
  std::map<std::string, std::unique_ptr<Device::Module>> modules;  // The main one has no name.
  const HostCode* host = nullptr;
  std::string suffix;  // Of its functions' names in that.
};

// The parts of an executor that a job uses.
struct RunContext {
  const protocol::SharedArea& area;
  Evaluator& evaluator;
  Device& device;
  GuardedMemory& memory;
  const std::vector<SharedLibrary>& libraries;
  const std::string& device_name;
  bool is_emulated;
  bool has_shim;
};

// The bytes of each workspace, in the order in which the target asked for them.
using Workspaces = std::vector<std::vector<std::byte>>;

struct JobCall : tf_call {
  // Once its launches have ended.
  virtual Workspaces download_workspaces() = 0;
  // For a seeded job's check.
  seeded::DeviceCheck::Addresses addresses{};
};

// Puts the job's tensors on the device. `code` is null for a library target. `left` is what an earlier call left.
std::unique_ptr<JobCall> begin_run_call(const RunContext& context, uint32_t channel, const protocol::JobSlot& job,
                                        const LoadedCode* code, Workspaces left);

}  // namespace tilefuzz
