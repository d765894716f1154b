// A case that the GPU makes and checks. Its filter only suspects: each output that it names, and a few that it has
// passed, are judged on the host, against Eigen's product over the whole of K.
#pragma once

#include "harness/executor/job.h"
#include "reference/inputs/v2/plan.h"
#include "reference/verdict/verdict.h"

namespace tilefuzz {

class SeededTrial {
 public:
  // The case is one for the device's check.
  SeededTrial(const Case& c, const Numerics& numerics, std::shared_ptr<const Built> kernels);

  // Gives the job its tensors.
  void describe(Job& job) const;

  // Variants, to settle what a run leaves open.
  [[nodiscard]] int64_t pairs() const { return plan_.recipe.slice_end - plan_.recipe.slice_begin; }
  [[nodiscard]] int64_t terms() const;
  [[nodiscard]] int64_t first_k() const;
  [[nodiscard]] std::array<SeededTrial, 2> halves() const;
  [[nodiscard]] SeededTrial without_addends() const;
  [[nodiscard]] SeededTrial without_terms() const;
  [[nodiscard]] SeededTrial prefilled_with(double value) const;

  // What D starts as. Nothing where that is C.
  [[nodiscard]] std::optional<double> prefill() const { return prefill_; }
  // Makes the next runs show these outputs, where they can.
  void watch(std::span<const WrongOutput> outputs);

  struct Sample {
    int64_t index;  // In the flat list of outputs.
    double seen;
    Expected expected;
  };
  // The outputs that are watched, or those that the filter names, if it names any.
  [[nodiscard]] std::vector<Sample> watched_samples(const seeded::Report& report) const;
  [[nodiscard]] std::vector<Sample> suspect_samples(const seeded::Report& report) const;

 private:
  [[nodiscard]] v2::Tensor describe_tensor(Role role) const;
  [[nodiscard]] seeded::Filter filter() const;
  void add_samples(std::vector<Sample>& samples, v2::u32 row, std::span<const v2::u32> cols,
                   std::span<const v2::u32> codes) const;

  const Problem* problem_;
  Numerics numerics_;
  std::shared_ptr<const Built> kernels_;
  v2::Plan plan_;
  std::vector<int> table_;
  std::optional<double> prefill_;
  seeded::Spots spots_{};
};

}  // namespace tilefuzz
