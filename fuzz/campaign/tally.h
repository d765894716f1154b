// What happened to one target's cases on one device.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/device/device.h"
#include "harness/model/result.h"
#include "harness/model/summary.h"
#include "harness/space/space.h"
#include "harness/target/target.h"

namespace tilefuzz {

struct Tally {
  using Counts = std::map<std::string, int64_t>;
  struct SizeBucket {
    int64_t cases = 0;
    TargetSummary::Shape shape{};  // Of the first.
  };

  int64_t cases = 0;  // Run and judged.
  int64_t failed = 0;
  int64_t checked_outputs = 0;
  int64_t unchecked_outputs = 0;
  Counts refused;  // By reason.
  Counts unrunnable;
  Counts unchecked;
  Counts relations;
  Counts left_unchecked;
  std::map<std::string, Named<ValueCounts>> values;  // For each key that has a list of them.
  std::map<std::string, Inspection> build_keys;
  std::map<int, SizeBucket> shapes;  // The judged cases by m x n x k, in steps of 4%.
  std::set<std::string> notes;
  int64_t skipped = 0;    // By the Throttle.
  int64_t to_replay = 0;  // Of the corpus.
  int64_t replayed = 0;
  std::set<std::string> added;  // The paths of the corpus's new files.
  int64_t pruned = 0;
  Reach reach;
  Bands bands;
  Coverage coverage;
  std::vector<Hazard> hazards;
  std::set<std::string> keys_read;  // By the target's build and run.
  std::vector<std::string> unfinished;

  // `relations` are the case's.
  void count(const Space& space, const Case& c, const Result& result, const std::vector<std::string>& relations);
  void merge(const Tally& other);

  [[nodiscard]] TargetSummary summary(const Target& target, const DeviceSpec& device) const;
};

// With this release's version, and no findings yet.
Summary make_summary(RunKind command, double seconds, std::vector<TargetSummary> targets);

}  // namespace tilefuzz
