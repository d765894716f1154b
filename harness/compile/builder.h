// Builds a target's device code on background threads, ahead of need, and keeps the latest results in memory.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "harness/compile/sources.h"
#include "harness/model/result.h"
#include "harness/model/sm_count.h"
#include "harness/target/target.h"

namespace tilefuzz {

// A Binary as it travels to the executor, which keeps what it has loaded by the hash.
struct Built {
  std::string packed;
  std::string hash;
  std::string notes;  // Packed.
  std::string instruction;
  Inspection inspection;
  Sources sources;
};

class Builder {
 public:
  Builder(const Target& target, const Space& space, const SmCount& sm_count)
      : target_(target), space_(space), sm_count_(sm_count) {}
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // Where the target lets configs share a compile, these share as few as `compiles`.
  void prefetch(std::span<const Case> cases, int compiles);
  // Null for a library target. Throws as compile does, and CaseEnded for a refusal.
  std::shared_ptr<const Built> get(const Case& c, const Cancel& cancel);
  // By any build so far.
  [[nodiscard]] std::set<std::string> keys_read();

 private:
  using Future = std::shared_future<std::shared_ptr<const Built>>;
  struct Request {
    std::string key;
    Point point;
    int sm_count;
    std::vector<std::string> faults;
    int64_t group;  // Those of one may share a compile.
    std::promise<std::shared_ptr<const Built>> promise;
  };

  // These two need the lock.
  Future request(const Case& c, int64_t group, bool urgent);
  std::vector<Request> take_group();

  void work();
  // Gives the places of those that are not worth building until they are needed.
  std::set<size_t> compile_group(TargetHost& host, std::span<const Request> requests);
  void forget(Request& request);
  Code code_for(TargetHost& host, const Request& request);
  std::shared_ptr<const Built> build_despite_kills(TargetHost& host, const Request& request);
  std::shared_ptr<const Built> build(TargetHost& host, const Request& request);

  const Target& target_;
  const Space& space_;
  SmCount sm_count_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Request> queue_;
  std::map<std::string, Future> results_;
  std::deque<std::string> oldest_first_;
  std::vector<std::thread> threads_;
  size_t busy_ = 0;
  int64_t groups_ = 0;
  std::set<std::string> keys_read_;
  std::atomic<bool> closing_ = false;
};

}  // namespace tilefuzz
