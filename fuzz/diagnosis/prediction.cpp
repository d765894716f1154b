#include "fuzz/diagnosis/prediction.h"

#include <algorithm>
#include <numeric>

namespace tilefuzz {

RandomRuns::RandomRuns(const ProbeCase& probe, Options options)
    : probe_(probe),
      options_(options),
      tables_(probe.problem),
      terms_(static_cast<int64_t>(std::clamp(probe.room / 64, 1.0, 64.0))),
      order_(probe.problem.k) {
  std::iota(order_.begin(), order_.end(), 0);
  random_.shuffle(order_);
}

RandomRuns::Run RandomRuns::make_run(int64_t index) {
  const int64_t k = tables_.problem.k;
  const int64_t first = index * terms_ < k ? index * terms_ : 0;
  Run run{.ks = {order_.begin() + first, order_.begin() + std::min(first + terms_, k)}, .x = tables_.blank};
  const auto one_or_two = [this] { return static_cast<double>(random_.between(1, 2)); };
  for (const Role input : kAllRoles) {
    const Use use = info_of(input).use;
    if (use == Use::factor && options_.varies_factors)
      InputTables::fill(run.x, input, [&](int64_t) { return index % 2 == 0 ? 0.5 : 2; });
    if (input != options_.sparse && (use == Use::operand || use == Use::addend))
      InputTables::fill(run.x, input, [&](int64_t) {
        const double sign = random_.sign();
        return (probe_.takes_negatives ? sign : 1) * one_or_two();
      });
  }
  Factor& sparse = options_.sparse == kA ? run.x.a : run.x.b;
  for (int64_t line = 0; line < sparse.all_lines(); ++line) {
    for (const int64_t each : run.ks) sparse.line(line)[each] = static_cast<float>(one_or_two());
  }
  for (Factor* factor : {&run.x.a, &run.x.b}) {
    for (double& scale : factor->scales) scale = factor->scaled() ? one_or_two() : 1;
  }
  run.seen = (options_.has_zero_padding ? probe_.measure_with_zero_padding : probe_.measure)(run.x, std::nullopt);
  return run;
}

double RandomRuns::predict(const Model& model, const Run& run, int64_t output) const {
  const auto value = [&](Role input, int64_t k) {
    const Coordinates at = tables_.place_of(output, k);
    return contribution(tables_, run.x, input, model.term ? model.term(input, at) : Observation{.at = at});
  };
  double sum = 0;
  for (const int64_t k : run.ks) sum += value(kA, k) * value(kB, k) * value(kAScale, k) * value(kBScale, k);
  for (const Stage& stage : model.epilogue ? *model.epilogue : tables_.epilogue) {
    double element = 1;
    if (stage.tensor && stage.coefficient() != 0)
      element = stage.operation == Stage::Operation::add ? value(*stage.tensor, 0) : run.x[*stage.tensor].front();
    sum = stage.value(sum, element);
  }
  return sum;
}

bool RandomRuns::agree_with(const Model& model) {
  constexpr int64_t kMostRuns = 32;
  const Problem& p = tables_.problem;
  const Format& format = format_of(p.d.type);
  // A few outputs may agree by chance.
  const int64_t fewest_runs = p.outputs() < 64 ? 8 : 2;
  for (int64_t index = 0; index < std::clamp(ceil_div(p.k, terms_), fewest_runs, kMostRuns); ++index) {
    if (index == std::ssize(runs_)) runs_.push_back(make_run(index));
    const Run& run = runs_[index];
    for (int64_t i = 0; i < p.outputs(); ++i) {
      const std::optional<int64_t> source = model.source ? model.source(i) : i;
      if (!source) continue;
      const double value = predict(model, run, *source);
      if (run.seen[i] != round_to(format, value, Rounding::down) &&
          run.seen[i] != round_to(format, value, Rounding::up))
        return false;
    }
  }
  return true;
}

}  // namespace tilefuzz
