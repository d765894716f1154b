// What a campaign tells a worker, and what they share while it runs.
#pragma once

#include <atomic>

#include "fuzz/generator.h"
#include "fuzz/tally.h"
#include "harness/target/target.h"
#include "harness/target/wire.h"

namespace tilefuzz {

// In shared memory.
struct Control {
  std::atomic<bool> interrupted;    // Stop at once.
  std::atomic<bool> finished;       // Stop, but finish shrinking.
  std::atomic<int64_t> cases_left;  // Workers claim from it, and give back what they could not judge.
};

struct Assignment {
  Target target;
  DeviceSpec device;
  std::vector<std::string> faults;
  Pins pins;
  uint64_t seed = 0;
  uint32_t worker = 0;
  uint32_t workers = 1;
  std::string corpus;
  std::string out;
  int64_t max_findings = 0;
  double watchdog_seconds = 0;
  int64_t started = 0;  // On the steady clock, which all processes share.
  int64_t deadline = 0;

  int control_fd = -1;
  int journal_fd = -1;
  int executor_fd = -1;  // Of the GPU's one executor. On the emulator, each worker starts its own.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, name, folder, host_command, host_environment, declaration)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceSpec, api, index, arch, model, compiles_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, target, device, faults, pins, seed, worker, workers, corpus, out,
                                   max_findings, watchdog_seconds, started, deadline, control_fd, journal_fd,
                                   executor_fd)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inspection, holds_instruction, scratch_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, cases, failed, checked_outputs, unchecked_outputs, refused, unrunnable,
                                   unchecked, relations, liberties, values, build_keys, shapes, notes)

}  // namespace tilefuzz
