// Sends batches of jobs to an executor.
#pragma once

#include <span>

#include "harness/errors.h"
#include "harness/executor/protocol.h"

namespace tilefuzz {

class ExecutorClient {
 public:
  ExecutorClient(int shared_fd, uint32_t channel)
      : area_(shared_fd), index_(channel), channel_(area_.channel(channel)) {}

  // One outcome for each job. Throws Cancelled; BadInput for a target's own mistake; CannotCheck for the machine's.
  std::vector<Outcome> run(std::span<const Job* const> jobs, const Cancel& cancel);

 private:
  // Sends as many of the jobs as make a batch, and returns how many that was.
  size_t submit(std::span<const Job* const> jobs);
  void await(const Cancel& cancel);
  [[nodiscard]] Outcome collect(const protocol::JobSlot& slot) const;

  protocol::SharedArea area_;
  uint32_t index_;
  protocol::Channel& channel_;
};

}  // namespace tilefuzz
