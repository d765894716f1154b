// Sends batches of jobs to an executor.
#pragma once

#include <span>

#include "base/errors.h"
#include "harness/executor/protocol.h"
#include "harness/space/expression.h"

namespace tilefuzz {

class ExecutorClient {
 public:
  ExecutorClient(int shared_fd, uint32_t channel)
      : area_(shared_fd), index_(channel), channel_(area_.channel(channel)) {}

  // Between `begin` and `end`, jobs are copied as they are added, and sent in batches. These throw Cancelled; BadInput
  // for a target's own mistake; and CannotCheck for the machine's.
  void begin(const Cancel& cancel);
  void add(const Job& job, const Cancel& cancel);
  // One outcome for each job.
  std::vector<Outcome> end(const Cancel& cancel);

  // A job of this client's that the target has been given, and has not finished.
  struct Running {
    Point point;
    double seconds;
    double longest_finished;  // Of any client's jobs.
  };
  [[nodiscard]] std::optional<Running> running() const;
  [[nodiscard]] KeySet keys_read() const { return area_.header().keys_read; }
  // These two count all of this client's jobs so far.
  [[nodiscard]] double busy_seconds() const { return channel_.busy_seconds; }
  [[nodiscard]] int64_t host_copies_read() const { return host_copies_read_; }

 private:
  protocol::Blob reserve(size_t size);
  template <class Bytes>
  protocol::Blob put(const Bytes& bytes);
  void put_code(const std::shared_ptr<const Built>& code);
  void run_batch(const Cancel& cancel);
  void await(const Cancel& cancel);
  [[nodiscard]] Outcome collect(const protocol::JobSlot& slot) const;

  protocol::SharedArea area_;
  uint32_t index_;
  protocol::Channel& channel_;
  uint32_t jobs_ = 0;  // In the batch that is being made, and the bytes that they take.
  uint64_t used_ = 0;
  std::shared_ptr<const Built> last_code_;
  protocol::Blob code_{};  // That one.
  uint64_t code_bytes_ = 0;
  protocol::Blob check_kernels_{};  // In this batch.
  int64_t host_copies_read_ = 0;
  std::vector<Outcome> outcomes_;
};

}  // namespace tilefuzz
