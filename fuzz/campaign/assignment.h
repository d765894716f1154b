// What a campaign tells a worker, and what they share while it runs.
#pragma once

#include <atomic>
#include <chrono>

#include "fuzz/campaign/tally.h"
#include "fuzz/search/generator.h"
#include "harness/target/target.h"
#include "harness/target/wire.h"

namespace tilefuzz {

// How long past the deadline a failure may still be shrunk.
constexpr std::chrono::seconds kGrace{4};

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
  uint64_t shared_seed = 0;  // The same for every worker.
  uint32_t worker = 0;
  uint32_t workers = 1;
  uint32_t shard = 0;  // From zero.
  uint32_t shards = 1;
  bool is_replacement = false;
  std::string corpus;
  int64_t replay_until_cases_left = 0;  // Replaying the corpus may take a third of the cases, or of the time.
  int64_t replay_deadline = 0;
  std::string out;
  int64_t max_findings = 0;
  double watchdog_seconds = 0;
  int64_t started = 0;  // On the steady clock, which all processes share.
  int64_t deadline = 0;

  int control_fd = -1;
  int journal_fd = -1;
  int warnings_fd = -1;
  int executor_fd = -1;  // Of the GPU's one executor. On the emulator, each worker starts its own.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, name, folder, host_command, host_environment, python_file, declaration)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceSpec, api, index, arch, model, compiles_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, target, device, faults, pins, seed, shared_seed, worker, workers, shard,
                                   shards, is_replacement, corpus, replay_until_cases_left, replay_deadline, out,
                                   max_findings, watchdog_seconds, started, deadline, control_fd, journal_fd,
                                   warnings_fd, executor_fd)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inspection, holds_instruction, scratch_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValueCounts, judged, refused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally::SizeBucket, cases, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, cases, failed, checked_outputs, unchecked_outputs, refused, unrunnable,
                                   unchecked, relations, left_unchecked, values, build_keys, shapes, notes, skipped,
                                   to_replay, replayed, added)

}  // namespace tilefuzz
