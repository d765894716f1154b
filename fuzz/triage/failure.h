// One way in which one case failed, and the finding that it is before anything more is known.
#pragma once

#include "base/process.h"
#include "harness/model/finding.h"
#include "harness/space/space.h"

namespace tilefuzz {

struct Failure {
  Case c;
  Symptom symptom;
  double after_seconds = 0;
  std::vector<Case> batch;  // What ran before it on the same GPU, where that was kept.
  std::string entry;        // The journal's key for it, where it has been recorded as it stands.

  // Of one whose triage has been put off.
  bool is_reproduced = false;
  bool is_sorted = false;
  bool seems_another_bug = false;  // By its wrong values. It then keeps its entry, though it never has a turn.
  Clock::duration spent{};
};

// With no shrinking and no conditions.
Finding describe_failure(const Space& space, const Failure& failure, Execution execution);

void add_line(std::string& text, const std::string& line);

}  // namespace tilefuzz
