// The first step of a case's path: the job that runs it, and what its outputs should be.
#pragma once

#include <optional>

#include "harness/executor/job.h"
#include "harness/run/seeded_trial.h"
#include "reference/verdict/expectation.h"

namespace tilefuzz {

// Each part is made when it is first asked for. So a case that passes never has its expectation spelled out for each
// output, and one whose code does not build never has inputs.
class Trial {
 public:
  // `job` lacks only its tensors. Without `operands`, they are those of the case's encoding.
  Trial(const Case& c, const Numerics& numerics, Job job, std::optional<Operands> operands = std::nullopt)
      : case_(c), numerics_(numerics), job_(std::move(job)), operands_(std::move(operands)) {}

  // One that the GPU makes and checks. It has a job, and no operands or expectation.
  Trial(const Case& c, const Numerics& numerics, Job job, SeededTrial seeded)
      : case_(c), numerics_(numerics), job_(std::move(job)), is_packed_(true), seeded_(std::move(seeded)) {
    seeded_->describe(job_);
  }

  [[nodiscard]] const SeededTrial* seeded() const { return seeded_ ? &*seeded_ : nullptr; }
  [[nodiscard]] const Case& c() const { return case_; }
  [[nodiscard]] const Problem& problem() const { return case_.problem; }
  [[nodiscard]] const Numerics& numerics() const { return numerics_; }
  [[nodiscard]] const Built* code() const { return job_.code.get(); }
  [[nodiscard]] Inspection inspection() const { return job_.code ? job_.code->inspection : Inspection{}; }

  // Each run of a case has a schedule of its own.
  void choose_run(int64_t run) { job_.options.schedule.seed = case_.schedule_seed + run; }
  Job& job();
  const Operands& operands();
  // One entry for each element of each output.
  const std::vector<Expected>& expected();

  // The number of outputs, where each has one right value and these are its very bytes. Others may be right too.
  [[nodiscard]] std::optional<int64_t> count_if_exactly_right(const Outputs& outputs) const;

  // Frees the inputs, where the right bytes are enough to pass the case. The next case is then packed in memory that
  // the processor's cache still holds. Only for the operands of the case's own encoding.
  void release_inputs();

  // Values for the outputs to start with, that no correct kernel would leave. The second differs from the first in
  // every element, and is small enough to be changed by a kernel that adds to it.
  enum class Prefill : uint8_t { first, second, third };
  std::vector<double> prefill(Prefill which);

 private:
  void derive_expectation();
  std::vector<std::byte> initial_bytes(Role output, int64_t first);

  const Case& case_;
  Numerics numerics_;
  Job job_;
  bool is_packed_ = false;
  std::optional<SeededTrial> seeded_;
  std::optional<Operands> operands_;
  std::optional<std::vector<Expected>> expected_;
  std::optional<std::vector<std::byte>> right_bytes_;  // Of D, where it is the only output and one proof covers it.
};

// These take and give flat lists of outputs.
void set_initial_outputs(Job& job, std::span<const double> values);
std::vector<double> unpack_outputs(const Problem& problem, const Outputs& outputs);

}  // namespace tilefuzz
