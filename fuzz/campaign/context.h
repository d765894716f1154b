// What a worker or the triager makes of its assignment: a runner, and its ends of all that the campaign shares.
#pragma once

#include "fuzz/campaign/assignment.h"
#include "harness/executor/service.h"
#include "harness/run/runner.h"

namespace tilefuzz {

struct WorkerContext {
  WorkerContext(Assignment assignment, const Connection& campaign);

  [[nodiscard]] bool is_late(Clock::duration grace) const {
    return (Clock::now() - grace).time_since_epoch().count() - control.importing > job.deadline;
  }
  // Waits until the executor has imported a Python target.
  void await_import() const;
  // Sends what has been counted since the last time.
  void report();

  Assignment job;
  const Connection& campaign;
  Mapping shared;
  Control& control;
  Space space;
  std::unique_ptr<ExecutorService> own_executor;
  Runner runner;
  Journal journal;
  Intake intake;
  FailureQueue queue;
  Tally tally;
};

}  // namespace tilefuzz
