#include "fuzz/diagnosis/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace tilefuzz {
namespace {

using Weights = std::map<int64_t, int64_t>;

int64_t sum_of(const Weights& weights, int64_t v) {
  int64_t sum = 0;
  for (const auto& [divisor, weight] : weights) sum += v / divisor * weight;
  return sum;
}

// The values along one axis, through the line that has most samples.
std::map<int64_t, int64_t> fullest_line(std::span<const Formula::Sample> samples, size_t axis) {
  const auto line_of = [axis](Coordinates at) {
    at[axis] = 0;
    return at;
  };
  std::map<Coordinates, int> counts;
  for (const Formula::Sample& sample : samples) ++counts[line_of(sample.at)];
  const Coordinates best = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  std::map<int64_t, int64_t> values;
  for (const Formula::Sample& sample : samples) {
    if (line_of(sample.at) == best) values[sample.at[axis]] = sample.value;
  }
  return values;
}

// Walks up the axis. Each step that the terms so far do not explain adds the first divisor that changes only there.
std::optional<Weights> fit_axis(const std::map<int64_t, int64_t>& values) {
  constexpr size_t kMostTerms = 6;
  const auto [first, first_value] = *values.begin();
  Weights weights;
  int64_t before = first;
  for (const auto [v, value] : values) {
    const int64_t rest = value - first_value - (sum_of(weights, v) - sum_of(weights, first));
    for (int64_t divisor = 1; rest != 0; ++divisor) {
      if (divisor > v || weights.size() == kMostTerms) return std::nullopt;
      const int64_t steps = v / divisor - before / divisor;
      if (first / divisor != before / divisor || steps == 0 || rest % steps != 0) continue;
      weights[divisor] += rest / steps;
      break;
    }
    before = v;
  }
  return weights;
}

struct Term {
  std::string text;
  int64_t weight;
};

// As digits where each divisor divides the next, and else as they stand.
std::vector<Term> terms_of(const Weights& weights, const char* name) {
  const auto quotient = [&](int64_t divisor) {
    return divisor == 1 ? std::string(name) : fmt::format("{} / {}", name, divisor);
  };
  const bool is_chain = std::ranges::adjacent_find(weights, [](const auto& x, const auto& y) {
                          return y.first % x.first != 0;
                        }) == weights.end();
  std::vector<Term> terms;
  for (auto term = weights.begin(); term != weights.end(); ++term) {
    const auto next = std::next(term);
    const std::string digit = is_chain && next != weights.end() ? fmt::format(" % {}", next->first / term->first) : "";
    terms.push_back(
        {.text = quotient(term->first) + digit, .weight = is_chain ? sum_of(weights, term->first) : term->second});
  }
  return terms;
}

}  // namespace

std::optional<Formula> Formula::fit(std::span<const Sample> samples) {
  if (samples.empty()) return std::nullopt;
  Formula formula;
  for (size_t axis = 0; axis < kVariables; ++axis) {
    const std::optional<Weights> weights = fit_axis(fullest_line(samples, axis));
    if (!weights) return std::nullopt;
    formula.weights[axis] = *weights;
  }
  formula.constant = samples[0].value - formula.at(samples[0].at);
  const bool fits =
      std::ranges::all_of(samples, [&](const Sample& sample) { return formula.at(sample.at) == sample.value; });
  return fits ? std::optional(formula) : std::nullopt;
}

int64_t Formula::at(const Coordinates& point) const {
  int64_t sum = constant;
  for (size_t axis = 0; axis < kVariables; ++axis) sum += sum_of(weights[axis], point[axis]);
  return sum;
}

bool Formula::is_constant() const {
  return std::ranges::all_of(weights, [](const Weights& each) { return each.empty(); });
}

std::string Formula::text(const VariableNames& names) const {
  std::string text;
  const auto add = [&](int64_t sign, const std::string& term) {
    if (sign != 0) text += (sign < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ")) + term;
  };
  for (size_t axis = 0; axis < kVariables; ++axis) {
    for (const auto& [term, weight] : terms_of(weights[axis], names[axis])) {
      add(weight, std::abs(weight) == 1 ? term : fmt::format("{} * {}", term, std::abs(weight)));
    }
  }
  add(constant, std::to_string(std::abs(constant)));
  return text.empty() ? "0" : text;
}

Formula& Formula::operator+=(const Formula& other) {
  for (size_t axis = 0; axis < kVariables; ++axis) {
    for (const auto& [divisor, weight] : other.weights[axis]) weights[axis][divisor] += weight;
    std::erase_if(weights[axis], [](const auto& term) { return term.second == 0; });
  }
  constant += other.constant;
  return *this;
}

}  // namespace tilefuzz
