// What happened to one target's cases on one device.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/device/device.h"
#include "harness/model/result.h"
#include "harness/space/case_file.h"

namespace tilefuzz {

struct Tally {
  using Counts = std::map<std::string, int64_t>;

  int64_t cases = 0;  // Run and judged.
  int64_t failed = 0;
  int64_t checked_outputs = 0;
  int64_t unchecked_outputs = 0;
  Counts refused;  // By reason.
  Counts unrunnable;
  Counts unchecked;
  Counts relations;
  Counts left_unchecked;
  // For each value of each key with a list of them: the cases that were judged, and those that were refused.
  std::map<std::string, std::vector<std::pair<std::string, std::array<int64_t, 2>>>> values;
  std::map<std::string, Inspection> build_keys;
  // The judged cases by the size of m x n x k, in steps of 4%, with one shape for each step.
  std::map<int, std::pair<int64_t, std::array<int64_t, 3>>> shapes;
  std::set<std::string> notes;
  int64_t skipped = 0;    // By Rationing.
  int64_t to_replay = 0;  // Of the corpus.
  int64_t replayed = 0;
  std::set<std::string> added;  // The paths of the corpus's new files.
  int64_t pruned = 0;

  // `relations` are the case's.
  void count(const Space& space, const Case& c, const Result& result, const std::vector<std::string>& relations);
  void merge(const Tally& other);
  static int64_t total(const Counts& counts);

  // The target's entry in summary.json.
  [[nodiscard]] Json summary(const std::string& target, const DeviceSpec& device) const;
};

constexpr int kSummaryFormat = 1;

// The whole of summary.json.
Json make_summary(const std::string& command, double seconds, const Json& targets, const Json& findings);

}  // namespace tilefuzz
