// What a survey concludes from its evidence. Nothing here runs a case.
#include <algorithm>
#include <bit>

#include "fuzz/triage/neighbours.h"
#include "fuzz/triage/survey.h"

namespace tilefuzz {

using Form = Condition::Form;

void Survey::refit() {
  if (is_loose_) {
    refit_loosely();
  } else {
    refit_sharply();
  }
}

// Failures are taken for this bug's while the conditions stay sharp, and about as plain.
bool Survey::takes_in(std::span<const size_t> failures) {
  constexpr double kSlack = 1.5;
  std::set<size_t> wider = own_;
  wider.insert(failures.begin(), failures.end());
  if (wider.size() == own_.size()) return false;
  Fit fit = fit_conditions(evidence_, wider);
  if (!fit.unexplained.empty() || fit.cost > fit_.cost + kSlack) return false;
  own_ = std::move(wider);
  fit_ = std::move(fit);
  return true;
}

void Survey::refit_sharply() {
  constexpr size_t kMostOffered = 6;
  constexpr int kMostRuns = 2;
  std::vector<size_t> failures;
  for (size_t i = 0; i < evidence_.size(); ++i) {
    if (evidence_[i].fails()) failures.push_back(i);
  }
  own_ = is_one_bug_ ? std::set(failures.begin(), failures.end()) : core_;
  fit_ = fit_conditions(evidence_, own_);
  if (is_one_bug_ || !fit_.unexplained.empty() || takes_in(failures)) return;

  for (const Line& line : lines_) {
    // One key with many stretches of failures, and no pattern to them, is one bug that has no plain conditions.
    if (!takes_in(line.beyond) && line.other_runs > kMostRuns && !own_.contains(line.beyond.back()))
      fit_.unexplained.push_back(0);
  }
  if (!fit_.unexplained.empty()) return;
  const auto take_those_inside = [&] {
    for (const size_t index : failures) {
      if (evidence_[index].meets(fit_.conditions)) own_.insert(index);
    }
  };
  take_those_inside();
  for (const Condition& condition : std::vector(fit_.conditions)) {
    std::vector<size_t> beyond = stray_indices();
    std::erase_if(beyond, [&](size_t index) { return evidence_[index].meets(condition); });
    if (takes_in(beyond)) continue;
    beyond.resize(std::min(beyond.size(), kMostOffered));
    for (const size_t index : beyond) takes_in({&index, 1});
  }
  take_those_inside();
}

// The values that a condition leaves out, and under which failures are scattered about as thickly as under its own.
std::set<int64_t> Survey::choices_that_fail_alike(const Condition& condition) const {
  struct Count {
    double failed = 0;
    double passed = 0;
    [[nodiscard]] double rate() const { return failed / (failed + passed); }
  };
  const std::vector<Condition> others = outside_of(condition).met;
  Count inside;
  std::map<int64_t, Count> outside;
  for (size_t index = 0; index < evidence_.size(); ++index) {
    const Evidence::Tried& tried = evidence_[index];
    if (!tried.meets(others)) continue;
    Count& count = tried.meets(condition) ? inside : outside[tried.values[condition.quantity]];
    count.failed += tried.fails() ? 1 : 0;
    count.passed += tried.passes() ? 1 : 0;
  }
  std::set<int64_t> values;
  for (const auto& [value, count] : outside) {
    if (count.failed > 0 && count.passed > 0 && 4 * count.rate() >= inside.rate()) values.insert(value);
  }
  return values;
}

// A failure with other sizes is taken for this bug's. One with another choice may well be another bug's.
void Survey::refit_loosely() {
  const Censor censored = [this](const Condition& candidate) { return censor(candidate); };
  const std::vector<Condition> before = fit_.conditions;
  if (before.empty()) fit_ = fit_conditions(evidence_, own_, censored);
  std::map<size_t, std::set<int64_t>> alike;  // By quantity.
  for (const Condition& each : fit_.conditions) {
    if (each.form == Form::among) alike[each.quantity] = choices_that_fail_alike(each);
  }
  for (size_t index = 0; index < evidence_.size(); ++index) {
    const Evidence::Tried& tried = evidence_[index];
    const auto is_other_choice = [&](const Condition& each) {
      return each.form == Form::among && !tried.meets(each) &&
             !alike.at(each.quantity).contains(tried.values[each.quantity]);
    };
    if (!tried.fails() || (!is_one_bug_ && std::ranges::any_of(fit_.conditions, is_other_choice))) continue;
    own_.insert(index);
    for (const Condition& condition : before) {
      if (!tried.meets(condition)) refuted_.emplace(condition.quantity, condition.form);
    }
  }
  fit_ = fit_conditions(evidence_, own_, censored);
}

// Whether some failure becomes a pass when only the keys that the condition reads are changed.
bool Survey::has_edge(const Condition& condition) const {
  const KeySet read = evidence_.quantities()[condition.quantity].expression.keys();
  const auto other_keys = [&](size_t index) {
    Point point = evidence_[index].point;
    for (size_t key = 0; key < point.size(); ++key) {
      if (read.test(key) || !evidence_.space().keys()[key].is_free()) point[key] = {};
    }
    return point;
  };
  std::set<Point> failing;
  for (const size_t index : own_) failing.insert(other_keys(index));
  return std::ranges::any_of(passes_due_to(condition), [&](size_t pass) { return failing.contains(other_keys(pass)); });
}

// Where only large cases fail, `batch <= 5` may hold because no larger one was affordable.
void Survey::refute_those_without_edges() {
  for (const Condition& condition : fit_.conditions) {
    if (condition.form == Form::at_most && !has_edge(condition)) refuted_.emplace(condition.quantity, condition.form);
  }
}

// Among scattered failures, much holds by chance. So only the plainest forms are allowed, and a bound that has moved
// once may only exclude the key's simplest value.
std::optional<Condition> Survey::censor(const Condition& candidate) const {
  const Quantity& quantity = evidence_.quantities()[candidate.quantity];
  const bool is_residue = candidate.form == Form::residue || candidate.form == Form::other_residue;
  const bool is_plain_residue = std::has_single_bit(static_cast<uint64_t>(candidate.modulus)) && candidate.highest == 0;
  if (quantity.cost > 1.5 || candidate.form == Form::unequal || (is_residue && !is_plain_residue)) return std::nullopt;
  const bool has_moved = refuted_.contains({candidate.quantity, candidate.form}) ||
                         (candidate.is_threshold() && refuted_.contains({candidate.quantity, Form::equal}));
  if (!has_moved) return candidate;

  Condition weakest = candidate;
  if (candidate.form == Form::above) {
    weakest.value = as_integer(evidence_.space().keys()[quantity.key].domain.simplest());
    return weakest.value <= candidate.value ? std::optional(weakest) : std::nullopt;
  }
  if (candidate.form != Form::among || candidate.values.front() == 0) return std::nullopt;
  weakest.values.clear();
  for (int64_t place = 1; place < std::ssize(quantity.choices); ++place) weakest.values.push_back(place);
  return weakest;
}

std::vector<size_t> Survey::stray_indices() const {
  std::vector<size_t> indices;
  for (size_t i = 0; i < evidence_.size(); ++i) {
    if (evidence_[i].fails() && !evidence_[i].meets(fit_.conditions)) indices.push_back(i);
  }
  std::ranges::stable_sort(indices, {}, [&](size_t index) { return effort_.cost_of(evidence_[index].c.problem); });
  return indices;
}

std::vector<size_t> Survey::passes_due_to(const Condition& condition) const {
  const std::vector<Condition> others = outside_of(condition).met;
  std::vector<size_t> passes;
  for (size_t i = 0; i < evidence_.size(); ++i) {
    if (evidence_[i].passes() && !evidence_[i].meets(condition) && evidence_[i].meets(others)) passes.push_back(i);
  }
  if (condition.is_threshold() || condition.form == Form::equal)
    std::ranges::stable_sort(
        passes, {}, [&](size_t i) { return std::abs(evidence_[i].values[condition.quantity] - condition.value); });
  return passes;
}

void Survey::publish() {
  const Space& space = evidence_.space();
  Trigger trigger{.is_sharp = fit_.unexplained.empty()};
  for (Condition condition : fit_.conditions) {
    const Quantity& quantity = evidence_.quantities()[condition.quantity];
    // Where the rules allow only every 32nd size, "k > 32" says what "k > 63" does.
    const auto lowest = std::ranges::find_if(
        own_, [&](size_t i) { return evidence_[i].values[condition.quantity] == condition.value + 1; });
    if (condition.form == Form::above && quantity.form == Quantity::Form::size && lowest != own_.end()) {
      const std::optional<Case> below =
          step(space, evidence_[*lowest].c, quantity.key, condition.value, Domain(0, condition.value));
      const std::vector<size_t> passes = passes_due_to(condition);
      if (below && !passes.empty() &&
          quantity.at(space.point_of(*below)) == evidence_[passes.front()].values[condition.quantity])
        condition.value = evidence_[passes.front()].values[condition.quantity];
    }
    trigger.conditions.push_back(condition.text(quantity));
  }
  for (size_t i = 0; i < evidence_.size(); ++i) {
    const Evidence::Tried& tried = evidence_[i];
    const bool is_inside = tried.meets(fit_.conditions);
    if (tried.fails()) ++(is_inside ? trigger.failed_inside : trigger.failed_outside);
    if (tried.passes()) ++(is_inside ? trigger.passed_inside : trigger.passed_outside);
  }
  trigger.spares_exact_inputs =
      std::ranges::none_of(own_, [&](size_t i) { return evidence_[i].c.inputs.encoding == Encoding::exact; });
  trigger_ = std::move(trigger);
}

KeySet Survey::keys() const {
  KeySet read;
  for (const Condition& condition : fit_.conditions)
    read |= evidence_.quantities()[condition.quantity].expression.keys();
  return read;
}

std::vector<Case> Survey::strays() const {
  std::vector<Case> cases;
  for (const size_t index : stray_indices()) cases.push_back(evidence_[index].c);
  return cases;
}

std::vector<Case> Survey::failures() const {
  std::vector<Case> cases;
  cases.reserve(own_.size());
  for (const size_t index : own_) cases.push_back(evidence_[index].c);
  return cases;
}

std::vector<Case> Survey::passes_inside() const {
  constexpr size_t kMost = 12;
  const size_t count = std::min(fit_.unexplained.size(), kMost);
  std::vector<Case> cases;
  cases.reserve(count);
  for (size_t i = 0; i < count; ++i)
    cases.push_back(evidence_[fit_.unexplained[i * fit_.unexplained.size() / count]].c);
  return cases;
}

}  // namespace tilefuzz
