#include "fuzz/diagnosis/observations.h"

#include <bit>
#include <set>

#include "base/random.h"
#include "reference/inputs/index_code.h"

namespace tilefuzz {
namespace {

// All of a short K. Of a long one: the start, the end, and both sides of some multiples of 8.
std::set<int64_t> choose_ks(int64_t k, int64_t outputs) {
  const int64_t longest_short = outputs <= 16 ? 512 : 64;
  std::set<int64_t> ks;
  for (int64_t i = 0; i < (k <= longest_short ? k : 18); ++i) ks.insert(i);
  for (int64_t edge = 8; edge < k;
       edge += std::max<int64_t>(8, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(k))) / 16)) {
    const int64_t aligned =
        edge - edge % static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(k / 16, 8))));
    ks.insert({std::max<int64_t>(aligned - 1, 0), aligned});
  }
  if (k > 0) ks.insert(k - 1);
  return ks;
}

class Prober {
 public:
  Prober(const InputTables& tables, const Measure& measure) : tables_(tables), p_(tables.problem), measure_(measure) {}

  Observations run() && {
    probe_output();
    for (const int64_t k : p_.alpha == 0 ? std::set<int64_t>{} : choose_ks(p_.k, p_.outputs())) {
      for (const Role input : {kA, kB}) probe_input(input, k, selecting(input == kA ? kB : kA, k), p_.alpha);
      if (tables_.blank.a.scaled()) probe_input(kAScale, k, selecting(kB, k), p_.alpha);
      if (tables_.blank.b.scaled()) probe_input(kBScale, k, selecting(kA, k), p_.alpha);
      // A rule may leave one operand out, but not both.
      if (is_unclear(kA) && is_unclear(kB)) break;
    }
    for (const Stage& stage : tables_.epilogue) {
      if (stage.operation == Stage::Operation::add && stage.tensor && stage.coefficient() != 0)
        probe_input(*stage.tensor, 0, tables_.blank, stage.coefficient());
    }
    return std::move(observations_);
  }

 private:
  bool is_unclear(Role input) { return std::ranges::count(guesses_[input], Effect::unclear, &Observation::effect) > 0; }

  void probe_output() {
    const std::vector<double> zeros = measure_(tables_.blank, std::nullopt);
    const bool reads_d = p_.c_mode == CMode::in_place && p_.beta != 0;
    const std::vector<double> twos = reads_d ? zeros : measure_(tables_.blank, 2);
    Operands ones = tables_.blank;
    if (p_.k > 0) ones = selecting(kB, 0);
    const std::vector<double> with_a_term = reads_d ? zeros : measure_(ones, 2);
    for (int64_t i = 0; i < p_.outputs(); ++i) {
      Effect effect = zeros[i] == 0 ? Effect::right : Effect::constant;
      if (effect != Effect::right && twos[i] == 2)
        effect = with_a_term[i] == 2 ? Effect::unwritten : Effect::accumulated;
      observations_[kD].push_back({.at = tables_.place_of(i, 0), .effect = effect});
      if (effect == Effect::right) outputs_.push_back(i);
    }
  }

  // `selector` is 1 at this k alone, and the other operand is 1 everywhere.
  [[nodiscard]] Operands selecting(Role selector, int64_t k) const {
    Operands x = tables_.blank;
    std::ranges::fill((selector == kA ? x.b : x.a).values, 1.0F);
    Factor& factor = selector == kA ? x.a : x.b;
    for (int64_t line = 0; line < factor.all_lines(); ++line) factor.line(line)[k] = 1;
    return x;
  }

  template <class Value>
  std::vector<double> run(Operands& x, Role input, double unit, const Value& value) const {
    InputTables::fill(x, input, value);
    std::vector<double> seen = measure_(x, std::nullopt);
    for (double& output : seen) output /= unit;
    return seen;
  }

  void probe_input(Role input, int64_t k, Operands x, double unit) {
    std::vector<double> counts = run(x, input, unit, [](int64_t) { return 1; });
    std::vector<int64_t> outputs = outputs_;
    if (is_scale(input)) {
      // A scale shows only on a term that is there once.
      std::erase_if(outputs, [&](int64_t i) { return counts[i] != 1; });
      counts = run(x, input, unit, [](int64_t) { return 2; });
      for (double& count : counts) count = std::log2(count);
    }
    // Most k behave as the last did, which two runs on random values confirm.
    std::vector<Observation>& guesses = guesses_[input];
    guesses.resize(p_.outputs());
    for (const int64_t i : outputs) {
      Observation& guess = guesses[i];
      const Coordinates at = tables_.place_of(i, k);
      if (guess.effect == Effect::replaced || guess.effect == Effect::extra) {
        guess.entry.along += tables_.right_entry(input, at).along - tables_.right_entry(input, guess.at).along;
      }
      guess.at = at;
    }
    if (!confirms(input, x, unit, outputs) || !confirms(input, x, unit, outputs))
      read_indices(input, x, unit, outputs, counts);
    for (const int64_t i : outputs) observations_[input].push_back(guesses[i]);
  }

  bool confirms(Role input, Operands& x, double unit, std::span<const int64_t> outputs) {
    const std::vector<double> seen =
        run(x, input, unit, [&](int64_t) { return is_scale(input) ? 1 << random_.below(3) : random_.between(1, 4); });
    const std::vector<Observation>& guesses = guesses_[input];
    return std::ranges::all_of(outputs,
                               [&](int64_t i) { return seen[i] == contribution(tables_, x, input, guesses[i]); });
  }

  void read_indices(Role input, Operands& x, double unit, std::span<const int64_t> outputs,
                    std::span<const double> counts) {
    const IndexCode code({1, 2}, tables_.size(input));
    std::vector<std::vector<double>> runs(code.digits());
    for (int64_t digit = 0; digit < code.digits(); ++digit)
      runs[digit] = run(x, input, unit, [&](int64_t i) { return code.value_of(i, digit); });
    std::vector<double> digits(runs.size());
    const int64_t width = tables_.width(input);
    for (const int64_t i : outputs) {
      Observation& s = guesses_[input][i];
      const Entry right = tables_.right_entry(input, s.at);
      const int64_t right_index = right.line * width + right.along;
      // The one entry that is left once `rights` times the right one is taken away, if it stands there `times` times.
      const auto rest = [&](double rights, double times) {
        for (int64_t digit = 0; digit < code.digits(); ++digit)
          digits[digit] = (runs[digit][i] - rights * code.value_of(right_index, digit)) / times;
        return code.read(digits).value_or(-1);
      };
      const double count = counts[i];
      const int64_t other = count == 1 || count == 2 ? rest(count - 1, 1) : -1;
      s.entry = {.line = other / width, .along = other % width};
      s.effect = other < 0              ? Effect::unclear
                 : count == 2           ? Effect::extra
                 : other == right_index ? Effect::right
                                        : Effect::replaced;
      if (count == 0) s.effect = Effect::missing;
      if (count > 1 && count < 64 && count == std::floor(count) && (is_scale(input) || rest(0, count) == right_index)) {
        s = {.at = s.at, .effect = Effect::repeated, .entry = {.line = static_cast<int64_t>(count)}};
      }
    }
  }

  const InputTables& tables_;
  const Problem& p_;
  const Measure& measure_;
  Random random_{1};
  std::vector<int64_t> outputs_;  // Those that depend on the inputs.
  Observations guesses_;          // For each output.
  Observations observations_;
};

}  // namespace

double contribution(const InputTables& tables, const Operands& x, Role input, const Observation& s) {
  const double right = tables.at(x, input, tables.right_entry(input, s.at));
  const auto times = static_cast<double>(s.entry.line);
  switch (s.effect) {
    case Effect::right: return right;
    case Effect::replaced: return tables.at(x, input, s.entry);
    case Effect::extra: return right + tables.at(x, input, s.entry);
    case Effect::missing: return is_scale(input) ? 1 : 0;
    case Effect::repeated: return is_scale(input) ? std::pow(right, times) : right * times;
    default: return NAN;
  }
}

Observations observe(const InputTables& tables, const Measure& measure) { return Prober(tables, measure).run(); }

}  // namespace tilefuzz
