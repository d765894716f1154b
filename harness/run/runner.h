// run(case): fill, run, judge.
#pragma once

#include <span>

#include "harness/compile/builder.h"
#include "harness/executor/client.h"
#include "reference/verdict/verdict.h"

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
        builder_(target, space),
        executor_(device.compiles_only ? nullptr : std::make_unique<ExecutorClient>(shared_fd, channel)) {}

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const Cancel& cancel() const { return cancel_; }
  void set_cancel(Cancel cancel) { cancel_ = std::move(cancel); }

  // As one batch. A failure is a proof: it has been confirmed where that was needed.
  std::vector<Result> run(std::span<const Case> cases);
  Result run(const Case& c) { return run({&c, 1}).front(); }

  // Starts compiling a case's code.
  void prefetch(const Case& c) { builder_.prefetch(c); }

  // Where zeroing D or the workspace cures a failing case, a sentence that says so.
  std::string zeroing_hint(const Case& c);

  // Makes an `uninitialized` failure say where the value came in, at the price of some 30 runs. Others are left alone.
  void locate(const Case& c, Result& result);

  // The kernel's outputs for these operands, unjudged. D starts as `prefill`, where one is given. Throws CaseEnded.
  std::vector<double> measure(const Case& c, Operands operands, std::optional<double> prefill = std::nullopt);

  // One run, with all that went in and came out.
  struct Examination {
    std::array<PackedTensor, kRoles> tensors;
    std::vector<Expected> expected;
    std::vector<double> seen;  // Empty where the kernel did not run to its end.
    Result result;             // How it ended.
  };
  // With a path, it leaves a Trace there, and launches kernels only if it is to log their stores. Throws CaseEnded.
  Examination examine(const Case& c, const fs::path& trace = {}, bool logs_stores = false);
  // The case's device code, as its target gives it, with its faults applied.
  Code code_of(const Case& c);
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] bool emulates_gpu() const { return emulates_gpu_; }

  // D as the kernel leaves it, unjudged. Throws CaseEnded.
  PackedTensor output_of(const Case& c);
  // The matrix instruction that the case's code names. Throws CaseEnded.
  std::string instruction_of(const Case& c);

 private:
  struct Trial;
  struct Shortcut;
  struct Judged;

  [[nodiscard]] Numerics numerics_of(const Case& c) const;
  Result check_build(const Case& c);
  Trial prepare(const Case& c, const Numerics& numerics, Operands operands);
  std::variant<Shortcut, Trial> prepare_briefly(const Case& c);
  Job job_for(const Case& c, const Numerics& numerics);
  static Trial fill(const Case& c, const Numerics& numerics, Operands operands, std::vector<Expected> expected,
                    Job job);
  // Any BadInput from the executor is the target's mistake.
  template <class Body>
  auto with_executor(const Body& body);
  Outcome execute(const Job& job);
  // `outcomes` are those of the case's first runs, and the rest are made as they are needed.
  Outcome& outcome_of(int64_t run, const Case& c, Job& job, std::vector<Outcome>& outcomes);
  Result conclude(Shortcut& shortcut, std::vector<Outcome> outcomes);
  Result conclude(Trial& trial, std::vector<Outcome> outcomes);
  Result conclude_one_run(Trial& trial, Outcome outcome);
  static Judged judge_outcome(const Trial& trial, Outcome outcome);
  void classify_mismatch(const Trial& trial, Judged& judged);
  void classify_garbage(const Trial& trial, Result& result);
  void settle_suspects(const Trial& trial, Judged& judged);

  const Target& target_;
  const Space& space_;
  bool emulates_gpu_;
  Builder builder_;
  std::unique_ptr<ExecutorClient> executor_;
  Cancel cancel_;
};

}  // namespace tilefuzz
