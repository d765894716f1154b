// A worker's cases beyond the small ones: draws them when the schedule gives a turn, and tells it what they took.
#pragma once

#include "fuzz/campaign/assignment.h"
#include "fuzz/search/size_schedule.h"
#include "harness/run/runner.h"

namespace tilefuzz {

class LargerCases {
 public:
  LargerCases(const Assignment& job, const Generator& generator, Runner& runner);

  struct Batch {
    SizeClass size;
    std::vector<Case> cases;
  };
  // With the build key of `sweep`. Nothing where it is not the turn of any.
  std::optional<Batch> draw(const Case& sweep, size_t most_cases, std::set<std::string>& notes);

  // Each batch is run between these two, those of small cases too.
  void begin_batch();
  void end_batch(SizeClass size, std::span<const Case> cases);

 private:
  [[nodiscard]] double expected_seconds(const Case& c) const;
  std::vector<Case> draw_for(const SizeTurn& turn, const Case& sweep, size_t most_cases);
  [[nodiscard]] bool fits(const std::optional<Case>& c, const SizeTurn& turn) const;

  const Assignment& job_;
  const Generator& generator_;
  Runner& runner_;
  SizeSchedule schedule_;
  Random random_;
  // Else the schedule follows what cases are expected to take, so that a seed gives the same ones.
  bool measures_time_;
  // Under the latest build key, the GPU has made a case, and the target has read neither A nor B on the host.
  bool keeps_to_device_ = false;

  double busy_before_ = 0;
  double processor_before_ = 0;
  int64_t host_copies_before_ = 0;
};

}  // namespace tilefuzz
