// Tests a model of what a kernel does against its outputs for random inputs.
#pragma once

#include "base/random.h"
#include "fuzz/diagnosis/observations.h"

namespace tilefuzz {

struct ProbeCase {
  Problem problem;
  Measure measure;
  Measure measure_with_zero_padding;
  double room;  // The largest sum that comes out exactly.
  bool takes_negatives = true;
};

// A right kernel, but for the parts that are set.
struct Model {
  std::optional<Epilogue> epilogue;
  // What an input gives to the term at some place.
  std::function<Observation(Role input, const Coordinates& at)> term;
  // The output whose value ends up in this one. Nothing where the model makes no claim.
  std::function<std::optional<int64_t>(int64_t output)> source;
};

// One operand is dense, and the other has as many k as the result has room for. Each run is made when first needed.
class RandomRuns {
 public:
  struct Options {
    Role sparse = kB;
    bool has_zero_padding = false;
    bool varies_factors = false;
  };

  RandomRuns(const ProbeCase& probe, Options options);
  [[nodiscard]] const InputTables& tables() const { return tables_; }
  bool agree_with(const Model& model);

 private:
  struct Run {
    std::vector<int64_t> ks;
    Operands x;
    std::vector<double> seen;
  };

  Run make_run(int64_t index);
  [[nodiscard]] double predict(const Model& model, const Run& run, int64_t output) const;

  const ProbeCase& probe_;
  Options options_;
  InputTables tables_;
  int64_t terms_;
  Random random_{2};
  std::vector<int64_t> order_;  // Of the k.
  std::vector<Run> runs_;
};

}  // namespace tilefuzz
