// What a campaign tells a worker, and what they share while it runs.
#pragma once

#include <atomic>
#include <chrono>

#include "fuzz/campaign/failure_queue.h"
#include "fuzz/campaign/fault_ration.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/search/generator.h"
#include "fuzz/triage/intake.h"
#include "harness/target/target.h"
#include "harness/target/wire.h"

namespace tilefuzz {

// How long past the deadline a failure may still be shrunk.
constexpr std::chrono::seconds kGrace{4};

// In shared memory.
struct Control {
  std::atomic<bool> interrupted;    // Stop at once.
  std::atomic<bool> finished;       // There are as many findings as were asked for.
  std::atomic<int64_t> cases_left;  // Workers claim from it, and give back what they could not judge.

  // These are of the target that is running.
  std::atomic<bool> rechecked;  // Until its known findings have been rerun, nothing can be taken for one of them.
  std::atomic<bool> workers_done;
  std::atomic<int64_t> importing;  // Nanoseconds that workers waited for a Python target. Deadlines move by as much.
  FailureQueue::Counters queue;
  FaultRation::Faults faults;
};

struct Assignment {
  Target target;
  DeviceSpec device;
  std::vector<std::string> faults;
  Pins pins;
  uint64_t seed = 0;
  uint64_t shared_seed = 0;  // The same for every worker.
  uint32_t worker = 0;       // The triager comes after the last.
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
  double stuck_after_seconds = 0;
  bool is_strict = false;
  int64_t started = 0;  // On the steady clock, which all processes share.
  int64_t deadline = 0;

  int control_fd = -1;
  int journal_fd = -1;
  int queue_fd = -1;
  int warnings_fd = -1;
  int executor_fd = -1;    // Of one of the GPU's executors. On the emulator, each worker starts its own.
  uint32_t executors = 1;  // On that GPU.
  bool has_first_executor = true;

  [[nodiscard]] bool is_triager() const { return worker == workers; }
  // What every case of this target has in common.
  [[nodiscard]] Case blank() const { return {.target = target.name, .target_folder = target.folder, .faults = faults}; }
  [[nodiscard]] Generator generator(const Space& space) const {
    return {space, blank(), pins, device.emulated(), static_cast<double>(device.memory_bytes)};
  }
  [[nodiscard]] Intake::Options intake_options() const {
    return {.out = out,
            .execution = device.execution(),
            .max_findings = max_findings,
            .started = Clock::time_point(Clock::duration(started))};
  }
};

// NOLINTBEGIN(readability-identifier-naming): the JSON library looks for these names.
inline void to_json(Message& message, const StoredCase& c) { message = c.text(); }
inline void from_json(const Message& message, StoredCase& c) {
  c = StoredCase::from_json(Json::parse(message.get<std::string>()));
}
// NOLINTEND(readability-identifier-naming)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, name, folder, host_command, host_environment, python_file, arch_at_import,
                                   declaration)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceSpec, api, index, arch, model, multiprocessors, memory_bytes, compiles_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, target, device, faults, pins, seed, shared_seed, worker, workers, shard,
                                   shards, is_replacement, corpus, replay_until_cases_left, replay_deadline, out,
                                   max_findings, watchdog_seconds, started, deadline, control_fd, journal_fd,
                                   warnings_fd, executor_fd, queue_fd, stuck_after_seconds, is_strict, executors,
                                   has_first_executor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inspection, has_code, holds_instruction, scratch_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValueCounts, judged, refused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally::SizeBucket, cases, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reach, largest_m, largest_n, largest_k, most_tiles, most_k_steps, has_empty_k)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BandCounts, cases, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hazard, kind, site, reason, cases, first_case)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFile, path, hash, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, files, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, cases, failed, checked_outputs, unchecked_outputs, refused, unrunnable,
                                   unchecked, relations, left_unchecked, values, build_keys, shapes, notes, skipped,
                                   to_replay, replayed, added, reach, hazards, keys_read, unfinished, bands, coverage)

}  // namespace tilefuzz
