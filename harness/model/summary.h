// All that a run found and covered. Every report is made from it, and docs/formats.md describes summary.json.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/model/coverage.h"
#include "harness/model/known_finding.h"
#include "harness/model/size_limits.h"

namespace tilefuzz {

constexpr int kSummaryFormat = 1;

// In an output folder.
inline constexpr const char* kSummaryFile = "summary.json";
// The summary so far, of a campaign that is running or was killed.
inline constexpr const char* kProgressFile = "progress.json";
// Cases that failed, and were counted with a finding only for their look.
inline constexpr const char* kLookalikesFolder = "lookalikes";

// The cases that had one value of a key.
struct ValueCounts {
  int64_t judged = 0;
  int64_t refused = 0;

  bool operator==(const ValueCounts&) const = default;
};

// What the compile check saw.
struct CodeSummary {
  struct Build {
    std::string hash;  // Of its build key.
    bool holds_instruction = false;
    bool uses_scratch = false;

    auto operator<=>(const Build&) const = default;
  };

  bool was_inspected = true;      // Whether it was given the code of any build.
  int64_t instruction_found = 0;  // These two count build keys.
  int64_t use_scratch = 0;
  int64_t most_scratch_bytes = 0;  // For each lane.
  std::string most_scratch_in;     // A build key.
  std::vector<Build> builds;       // So that a merge counts each once.

  bool operator==(const CodeSummary&) const = default;
};

struct CorpusSummary {
  int64_t cases = 0;
  int64_t replayed = 0;
  int64_t added = 0;
  int64_t pruned = 0;

  bool operator==(const CorpusSummary&) const = default;
};

// What breaks a rule, and could not be shown to do harm.
struct Hazard {
  Kind kind = Kind::race;
  Site site;
  std::string reason;
  int64_t cases = 0;
  StoredCase first_case;

  // From the output folder.
  [[nodiscard]] std::string case_path() const { return "hazards/" + site.id + ".json"; }

  bool operator==(const Hazard&) const = default;
};

// How far the judged cases went.
struct Reach {
  int64_t largest_m = 0;
  int64_t largest_n = 0;
  int64_t largest_k = 0;
  int64_t most_tiles = 0;  // Of D. These two are zero where the target declares no tile.
  int64_t most_k_steps = 0;
  bool has_empty_k = false;

  void widen(const Reach& other);

  bool operator==(const Reach&) const = default;
};

// The judged cases of one SizeBand, and the executor's time on all of that band.
struct BandCounts {
  int64_t cases = 0;
  double seconds = 0;

  bool operator==(const BandCounts&) const = default;
};
using Bands = std::array<BandCounts, kSizeBands>;
void add_bands(Bands& into, const Bands& more);

struct SizeShares {
  Bands bands;
  int64_t multiprocessors = 0;

  bool operator==(const SizeShares&) const = default;
};

// How many configs the target's rules allow.
struct ConfigCount {
  int64_t count = 0;
  bool is_exact = true;

  bool operator==(const ConfigCount&) const = default;
};

// One target on one device, or on several of one architecture.
struct TargetSummary {
  using Shape = std::array<int64_t, 3>;  // M, N and K.

  std::string target;
  std::string arch;
  Execution execution = Execution::emulated;
  std::string device;
  std::string model;

  int64_t cases = 0;    // Run and judged.
  int64_t configs = 0;  // Build keys with a judged case.
  int64_t failed = 0;
  int64_t refused = 0;
  int64_t unrunnable = 0;
  int64_t unchecked = 0;
  int64_t skipped = 0;  // They would most likely have met a listed hang or crash again.
  Named<int64_t> why_refused;
  Named<int64_t> why_unrunnable;
  Named<int64_t> why_unchecked;
  int64_t checked_outputs = 0;
  int64_t unchecked_outputs = 0;
  Named<int64_t> left_unchecked;  // What the numerics allow, with its number of cases.

  std::optional<Shape> median_shape;
  std::optional<Reach> reach;
  std::optional<SizeShares> sizes;  // Only a campaign has them.
  std::optional<ConfigCount> legal_configs;
  std::vector<std::string> pins;  // As "m=1..64".
  std::vector<Hazard> hazards;
  std::vector<std::string> unfinished;  // A sentence for each case, or known finding, that time ran out on.
  Named<int64_t> relations;             // The cases in each, zeros included.
  Named<Named<ValueCounts>> values;     // For each key that has a list of them.
  CodeSummary code;
  Coverage coverage;  // Only a campaign has any.
  CorpusSummary corpus;
  std::vector<std::string> notes;
  std::optional<double> seconds;  // Only a campaign times its targets.

  // The relations that some case was in.
  [[nodiscard]] int64_t count_edge_cases() const;

  bool operator==(const TargetSummary&) const = default;
};

// One of `count` campaigns that share the work. The last may be numbered 0 or `count`.
struct Shard {
  static constexpr int64_t kMost = 100'000;

  int64_t index = 1;
  int64_t count = 1;

  bool operator==(const Shard&) const = default;
};

// A run that went into a merge.
struct MergedRun {
  std::string folder;
  int64_t cases = 0;
  std::optional<int64_t> seed;
  std::optional<Shard> shard;
  bool interrupted = false;
  std::vector<std::string> targets;  // Each as "mfma on gfx942".

  bool operator==(const MergedRun&) const = default;
};

// How a replay's outputs compare with those of a second device.
struct DeviceComparison {
  struct Entry {
    std::string case_path;
    std::string reason;

    bool operator==(const Entry&) const = default;
  };

  std::string device;
  Execution execution = Execution::emulated;
  int64_t equal = 0;
  std::vector<Entry> different;
  std::vector<Entry> not_compared;

  bool operator==(const DeviceComparison&) const = default;
};

// Past these shares of its cases, in percent, a campaign has checked too little to say that a target is clean.
struct Limits {
  double unrunnable = 10;
  double refused = 90;  // With those that ran and could not be judged.

  bool operator==(const Limits&) const = default;
};

enum class RunKind : uint8_t { fuzz, replay, minimize, merge };
inline constexpr std::array<std::string_view, 4> kRunKindNames{"fuzz", "replay", "minimize", "merge"};

struct Summary {
  RunKind command = RunKind::fuzz;
  std::string version;  // Of the release that ran it.
  int64_t cases = 0;
  double seconds = 0;
  std::vector<TargetSummary> targets;
  std::vector<Finding> findings;  // The new ones.
  std::vector<KnownOutcome> known;

  // Of a campaign.
  Limits limits;
  std::optional<int64_t> seed;
  std::optional<Shard> shard;
  bool interrupted = false;
  std::optional<bool> compile_only;      // Set when it has ended.
  std::vector<std::string> unavailable;  // A sentence for each named target that could not run.
  std::optional<std::string> error;      // That ended it.

  // Of a replay.
  std::optional<DeviceComparison> against;

  // Of a merge.
  std::vector<MergedRun> runs;
  std::vector<std::string> damaged_runs;  // A sentence for each that could not be read, was killed, or lacks a file.

  // A sentence for each shard that `runs` lack.
  [[nodiscard]] std::vector<std::string> missing_shards() const;
  // The damaged runs, and then the missing shards.
  [[nodiscard]] std::vector<std::string> lost_runs() const;
  // What the next run should know: what was known and has not been seen to pass, and what is new.
  [[nodiscard]] std::vector<KnownFinding> known_afterwards() const;

  bool operator==(const Summary&) const = default;
};

}  // namespace tilefuzz
