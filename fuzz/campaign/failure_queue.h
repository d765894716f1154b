// The failures that wait for triage. Workers add to it, and the triager takes them in order.
#pragma once

#include <atomic>

#include "fuzz/triage/failure.h"
#include "fuzz/triage/records.h"

namespace tilefuzz {

class FailureQueue {
 public:
  static constexpr int64_t kMostWaiting = 4096;

  // In shared memory, so that a triager that is killed leaves its place to the next.
  struct Counters {
    std::atomic<int64_t> waiting;
    std::atomic<size_t> offset;
  };

  // `blank` gives the cases their target and faults.
  FailureQueue(int fd, Counters& counters, const Space& space, Case blank);

  // Once thousands wait, only the first of each sort is added: the run has failed, and the rest tell nothing new yet.
  void add(const Failure& failure);
  // Calls `handle` for each that waits now.
  void drain(const std::function<void(const Failure&)>& handle);

 private:
  [[nodiscard]] Case read_case(const Json& json) const;

  Descriptor file_;
  Counters& counters_;
  const Space& space_;
  Case blank_;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, id, text)

}  // namespace tilefuzz
