// A case's path: prepare, execute, judge.
#pragma once

#include <span>

#include "harness/compile/builder.h"
#include "harness/executor/client.h"
#include "harness/run/coverage_log.h"
#include "harness/run/judge.h"

namespace tilefuzz {

// Runs the cases of one target on one device. Its functions throw Cancelled; BadInput for a target's own mistake;
// and CannotCheck where the machine fails.
class Runner {
 public:
  // A device that only compiles has no executor.
  Runner(const Target& target, const Space& space, const DeviceSpec& device, int shared_fd, uint32_t channel)
      : target_(target),
        space_(space),
        emulates_gpu_(device.emulated() && device.arch != kHostArch),
        gpu_bytes_(static_cast<double>(device.memory_bytes)),
        sm_count_{.gpu = device.gpu(), .on_hardware = device.multiprocessors},
        builder_(target, space, sm_count_),
        executor_(device.compiles_only ? nullptr : std::make_unique<ExecutorClient>(shared_fd, channel)) {}

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] bool emulates_gpu() const { return emulates_gpu_; }
  [[nodiscard]] bool compiles_only() const { return executor_ == nullptr; }
  [[nodiscard]] const Cancel& cancel() const { return cancel_; }
  void set_cancel(Cancel cancel) { cancel_ = std::move(cancel); }

  // Hazards then fail a case, as its other symptoms do.
  void set_strict(bool is_strict) { is_strict_ = is_strict; }

  // From now on, what each case runs goes there, and its result says what it reached.
  void log_coverage(CoverageLog& log) {
    if (emulates_gpu_ || target_.declaration.chooses_kernels()) coverage_ = &log;
  }

  // Those that the target's build and run functions have read so far.
  [[nodiscard]] std::set<std::string> keys_read();
  // What a cancelled run has left with the target.
  [[nodiscard]] std::optional<ExecutorClient::Running> running() const {
    return executor_ ? executor_->running() : std::nullopt;
  }

  // A failure is a proof: it has been confirmed where that was needed.
  Result run(const Case& c);
  // The same steps, with the cases executed as one batch.
  std::vector<Result> run(std::span<const Case> cases);

  // Starts compiling a case's code.
  void prefetch(const Case& c) { builder_.prefetch({&c, 1}, 1); }
  // Where the target lets configs share a compile, these share as few as `compiles`.
  void prefetch(std::span<const Case> cases, int compiles) { builder_.prefetch(cases, compiles); }
  // Null for a library target. Throws CaseEnded, as `prepare` does, where the code is refused or does not compile.
  std::shared_ptr<const Built> build(const Case& c) { return builder_.get(c, cancel_); }
  [[nodiscard]] Numerics numerics_of(const Case& c) const;
  [[nodiscard]] int sm_count(const Case& c) const { return sm_count_.in(c); }

  // Empty where the GPU can make and check large cases. The first call compiles the kernels for that.
  const std::string& why_no_device_check();
  // Of all runs so far: the executor's time, and how many of those that the GPU made had the target read A or B on the
  // host.
  [[nodiscard]] double busy_seconds() const { return executor_ ? executor_->busy_seconds() : 0; }
  [[nodiscard]] int64_t host_copies_read() const { return executor_ ? executor_->host_copies_read() : 0; }

  // The steps one by one, for those who probe a kernel. The trial refers to `c`.
  Trial prepare(const Case& c) { return prepare(c, numerics_of(c)); }
  Trial prepare(const Case& c, const Numerics& numerics);
  // Whatever its size, its operands and outputs are the host's.
  Trial prepare_on_host(const Case& c, std::optional<Operands> operands = std::nullopt);
  Outcome execute(const Job& job);
  Result judge(Trial& trial, std::span<Outcome> outcomes);

 private:
  Job job_for(const Case& c, const Numerics& numerics);
  void require_host_size(const Case& c);
  void note_coverage(const Outcome& outcome, const Built* code);

  // Any BadInput from the executor is the target's mistake.
  template <class Body>
  auto with_executor(const Body& body);

  const Target& target_;
  const Space& space_;
  bool emulates_gpu_;
  double gpu_bytes_;  // Zero unless it is reached through a driver.
  std::optional<std::string> why_no_device_check_;
  std::shared_ptr<const Built> check_kernels_;
  bool is_strict_ = false;
  CoverageLog* coverage_ = nullptr;
  SmCount sm_count_;
  Builder builder_;
  std::unique_ptr<ExecutorClient> executor_;
  Cancel cancel_;
};

}  // namespace tilefuzz
