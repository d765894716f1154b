#include "fuzz/triage/fit.h"

#include <algorithm>
#include <bit>

namespace tilefuzz {
namespace {

// One bit for each pass.
class PassSet {
 public:
  explicit PassSet(size_t count) : words_((count + 63) / 64) {}

  void insert(size_t i) { words_[i / 64] |= uint64_t{1} << i % 64; }
  [[nodiscard]] bool contains(size_t i) const { return (words_[i / 64] >> i % 64 & 1) != 0; }
  void insert(const PassSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  }
  [[nodiscard]] int count_outside(const PassSet& other) const {
    int count = 0;
    for (size_t i = 0; i < words_.size(); ++i) count += std::popcount(words_[i] & ~other.words_[i]);
    return count;
  }

 private:
  std::vector<uint64_t> words_;
};

struct Candidate {
  Condition condition;
  PassSet excluded;
};
using Chosen = std::vector<const Candidate*>;

template <class Indices>
std::vector<int64_t> distinct_values(const Evidence& evidence, const Indices& indices, size_t quantity) {
  std::vector<int64_t> values;
  values.reserve(indices.size());
  for (const size_t index : indices) {
    const int64_t value = evidence[index].values[quantity];
    if (values.empty() || values.back() != value) values.push_back(value);
  }
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

class Fitter {
 public:
  Fitter(const Evidence& evidence, const std::set<size_t>& failures, const Censor& censor) : evidence_(evidence) {
    for (size_t i = 0; i < evidence.size(); ++i) {
      if (evidence[i].passes()) passes_.push_back(i);
    }
    const std::vector<size_t> failing(failures.begin(), failures.end());
    for (size_t quantity = 0; quantity < evidence.quantities().size(); ++quantity)
      add_candidates(quantity, failing, censor);
  }

  // A greedy cover can start wrongly, so several starts are tried.
  [[nodiscard]] Fit best() const {
    constexpr size_t kStarts = 8;
    Chosen starts;
    for (const Candidate& candidate : candidates_) starts.push_back(&candidate);
    const PassSet none(passes_.size());
    std::ranges::stable_sort(starts, std::greater{}, [&](const Candidate* each) { return worth(*each, none); });
    starts.resize(std::min(starts.size(), kStarts));

    Fit best = fit_of({});
    for (const Candidate* start : starts) {
      Fit fit = fit_of(pruned(completed({start})));
      if (std::pair(fit.unexplained.size(), fit.cost) < std::pair(best.unexplained.size(), best.cost))
        best = std::move(fit);
    }
    return best;
  }

 private:
  void add_candidates(size_t quantity, const std::vector<size_t>& failures, const Censor& censor) {
    if (!censor && evidence_.quantities()[quantity].form == Quantity::Form::either) return;
    SeenValues seen{.failing = distinct_values(evidence_, failures, quantity)};
    std::ranges::set_difference(distinct_values(evidence_, passes_, quantity), seen.failing,
                                std::back_inserter(seen.only_passing));
    for (const Condition& proposed : candidate_conditions(quantity, evidence_.quantities()[quantity], seen)) {
      const std::optional<Condition> condition = censor ? censor(proposed) : proposed;
      if (!condition || std::ranges::all_of(seen.only_passing, [&](int64_t x) { return condition->holds(x); }))
        continue;
      Candidate& candidate =
          candidates_.emplace_back(Candidate{.condition = *condition, .excluded = PassSet(passes_.size())});
      for (size_t i = 0; i < passes_.size(); ++i) {
        if (!evidence_[passes_[i]].meets(*condition)) candidate.excluded.insert(i);
      }
    }
  }

  static double worth(const Candidate& candidate, const PassSet& excluded) {
    return candidate.excluded.count_outside(excluded) / candidate.condition.cost;
  }

  [[nodiscard]] PassSet excluded_by(const Chosen& chosen, const Candidate* without = nullptr) const {
    PassSet excluded(passes_.size());
    for (const Candidate* each : chosen) {
      if (each != without) excluded.insert(each->excluded);
    }
    return excluded;
  }

  [[nodiscard]] Chosen completed(Chosen chosen) const {
    constexpr size_t kMostConditions = 16;
    while (chosen.size() < kMostConditions) {
      const PassSet excluded = excluded_by(chosen);
      const auto next =
          std::ranges::max_element(candidates_, {}, [&](const Candidate& each) { return worth(each, excluded); });
      if (worth(*next, excluded) == 0) break;
      chosen.push_back(&*next);
    }
    return chosen;
  }

  // Drops each that the others make needless, the dearest first.
  [[nodiscard]] Chosen pruned(Chosen chosen) const {
    std::ranges::stable_sort(chosen, std::greater{}, [](const Candidate* each) { return each->condition.cost; });
    for (const Candidate* each : Chosen(chosen)) {
      if (each->excluded.count_outside(excluded_by(chosen, each)) == 0) std::erase(chosen, each);
    }
    return chosen;
  }

  [[nodiscard]] Fit fit_of(const Chosen& chosen) const {
    Fit fit;
    for (const Candidate* each : chosen) {
      fit.conditions.push_back(each->condition);
      fit.cost += each->condition.cost;
    }
    std::ranges::sort(fit.conditions, {},
                      [](const Condition& each) { return std::tuple(each.quantity, each.form, each.value); });
    const PassSet excluded = excluded_by(chosen);
    for (size_t i = 0; i < passes_.size(); ++i) {
      if (!excluded.contains(i)) fit.unexplained.push_back(passes_[i]);
    }
    return fit;
  }

  const Evidence& evidence_;
  std::vector<size_t> passes_;
  std::vector<Candidate> candidates_;
};

}  // namespace

Fit fit_conditions(const Evidence& evidence, const std::set<size_t>& failures, const Censor& censor) {
  return Fitter(evidence, failures, censor).best();
}

}  // namespace tilefuzz
