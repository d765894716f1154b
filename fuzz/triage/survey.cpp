// The survey's steps, and what it runs. survey_fit.cpp has what it concludes.
#include "fuzz/triage/survey.h"

#include <algorithm>
#include "fuzz/triage/neighbours.h"

namespace tilefuzz {

Survey::Survey(const Space& space, const Case& shrunk, const Effort& effort, bool is_one_bug)
    : evidence_(space, shrunk), effort_(effort), is_one_bug_(is_one_bug), builds_left_(effort.new_builds) {}

void Survey::run(const Probe& probe) {
  centre_on(0, probe);
  settle(probe);
}

bool Survey::absorbs(const Survey& other, const Probe& probe) {
  constexpr double kSlack = 1;
  if (is_loose_ || other.is_loose_) return false;
  Survey both = *this;
  const std::vector<size_t> indices = both.evidence_.add_all(other.evidence_);
  for (const size_t index : other.own_) both.own_.insert(indices[index]);
  both.core_ = both.own_;
  both.has_moved_centre_ = true;
  const auto is_plain = [&](const Fit& fit) {
    return fit.unexplained.empty() && fit.cost <= std::max(fit_.cost, other.fit_.cost) + kSlack;
  };
  if (!is_plain(fit_conditions(both.evidence_, both.own_))) return false;
  both.settle(probe);
  if (both.is_loose_ || !is_plain(both.fit_)) return false;
  *this = std::move(both);
  return true;
}

void Survey::blend(const Survey& other, const Probe& probe) {
  Survey both = *this;
  const std::vector<size_t> indices = both.evidence_.add_all(other.evidence_);
  for (const size_t index : other.own_) {
    both.own_.insert(indices[index]);
    for (const Condition& condition : fit_.conditions) {
      if (!both.evidence_[indices[index]].meets(condition)) both.refuted_.emplace(condition.quantity, condition.form);
    }
  }
  both.is_loose_ = true;
  both.settle(probe);
  *this = std::move(both);
}

void Survey::centre_on(size_t failure, const Probe& probe) {
  lines_ = LineScanner(evidence_, probe, effort_).scan_all(failure);
  core_ = {0, failure};
  for (const Line& line : lines_) core_.insert(line.adjoining.begin(), line.adjoining.end());
  own_ = core_;
}

// The first round that agrees is a short one, so that there is soon something to say.
void Survey::settle(const Probe& probe) {
  constexpr int kMostRounds = 24;
  int agreeing_rounds = 0;
  for (int round = 1; agreeing_rounds < 2 && round <= 2 * kMostRounds; ++round) {
    if (round == kMostRounds) is_loose_ = true;
    refit();
    while (overturns_a_pass(probe)) refit();
    if (!is_loose_ && !fit_.unexplained.empty()) {
      if (!explores_a_pass(probe)) give_up_sharpness(probe);
      continue;
    }

    const std::vector<Condition> tested = fit_.conditions;
    if (!is_loose_) {
      for (const Condition& condition : tested) sharpen(condition, probe);
      if (agreeing_rounds > 0) cross_check(probe);
    }
    test(probe, agreeing_rounds == 0 ? effort_.fresh_cases / 4 : effort_.fresh_cases);
    if (is_loose_) refute_those_without_edges();
    refit();
    while (overturns_a_pass(probe)) refit();
    const bool agrees = fit_.conditions == tested && (is_loose_ || fit_.unexplained.empty());
    if (agrees) {
      publish();
      ++agreeing_rounds;
    } else if (trigger_) {
      trigger_.reset();
      agreeing_rounds = 0;
    }
  }
}

// A condition that is there by luck would be untrue, so the passes that matter most must hold under many seeds.
bool Survey::overturns_a_pass(const Probe& probe) {
  constexpr size_t kConfirmed = 4;
  const auto overturns = [&](std::span<const size_t> passes) {
    bool any = false;
    size_t held = 0;
    for (size_t i = 0; i < passes.size() && held < kConfirmed; ++i) {
      const bool overturned = evidence_.overturns(probe, passes[i]);
      any |= overturned;
      held += overturned ? 0 : 1;
    }
    return any;
  };
  bool any = overturns(fit_.unexplained);
  for (const Condition& condition : fit_.conditions) any |= overturns(passes_due_to(condition));
  return any;
}

bool Survey::explores_a_pass(const Probe& probe) {
  constexpr size_t kMostExplored = 3;
  const auto pass = std::ranges::find_if(fit_.unexplained, [&](size_t index) { return !explored_.contains(index); });
  if (pass == fit_.unexplained.end() || explored_.size() >= kMostExplored) return false;
  explored_.insert(*pass);
  LineScanner scanner(evidence_, probe, effort_);
  if (const std::optional<LineScanner::Edge> edge = scanner.find_edge(0, *pass)) {
    last_edge_ = edge->failure;
    scanner.scan(edge->failure, edge->key, true);
  }
  return true;
}

// The shrunk case may lie in two bugs at once. A failure beside a pass most likely lies in one.
void Survey::give_up_sharpness(const Probe& probe) {
  if (!has_moved_centre_ && last_edge_ && *last_edge_ != 0) {
    has_moved_centre_ = true;
    centre_on(*last_edge_, probe);
    return;
  }
  is_loose_ = true;
  for (const Line& line : lines_) own_.insert(line.beyond.begin(), line.beyond.end());
  fit_ = {};
}

// Narrows the gap between the last failure and the first pass.
void Survey::sharpen(const Condition& threshold, const Probe& probe) {
  constexpr int kMostMisses = 48;
  const std::vector<size_t> passes = passes_due_to(threshold);
  if (!threshold.is_threshold() || passes.empty()) return;
  FreshCases::Side side = outside_of(threshold);
  side.broken.reset();
  int64_t failing = threshold.value + (threshold.form == Condition::Form::above ? 1 : 0);
  int64_t passing = evidence_[passes.front()].values[threshold.quantity];
  for (int misses = 0; std::abs(failing - passing) > 1 && misses < kMostMisses;) {
    const std::optional<Case> c = fresh_cases().between(any_failure(), side, threshold.quantity,
                                                        std::min(failing, passing), std::max(failing, passing));
    const Evidence::Tried* tried = c ? &evidence_[evidence_.ask(probe, *c)] : nullptr;
    if (tried == nullptr || (!tried->fails() && !tried->passes())) {
      ++misses;
      continue;
    }
    (tried->fails() ? failing : passing) = tried->values[threshold.quantity];
  }
}

// A size's line is scanned again under other tiles, which tells `k % 32` from `k % tile_k`.
void Survey::cross_check(const Probe& probe) {
  constexpr size_t kMostTiles = 3;
  const Space& space = evidence_.space();
  const KeySet read = keys();
  for (size_t key = 0; key < space.keys().size(); ++key) {
    if (!read.test(key)) continue;
    std::map<std::optional<int64_t>, size_t> by_tile;
    for (const size_t index : own_) {
      if (by_tile.size() < kMostTiles) by_tile.emplace(tile_along(space, evidence_[index].point, key), index);
    }
    for (const auto [tile, index] : by_tile) {
      if (index != 0 && cross_checked_.emplace(key, index).second)
        LineScanner(evidence_, probe, effort_).scan(index, key, false);
    }
  }
}

void Survey::test(const Probe& probe, int64_t count) {
  const auto ask = [&](const std::optional<Case>& c) {
    if (c) evidence_.ask(probe, *c);
  };
  for (int64_t i = 0; i <= count; ++i) ask(fresh_cases().draw(any_failure(), {.met = fit_.conditions}));
  // A condition may exclude a config only at the sizes that it has been tried with so far.
  for (const size_t pass : one_pass_for_each_config()) {
    for (int64_t i = 0; i <= count / 16; ++i) ask(fresh_cases().draw(pass, {.met = fit_.conditions}));
  }
  const int64_t for_each = 2 + count / std::max<int64_t>(std::ssize(fit_.conditions), 2);
  for (const Condition& condition : fit_.conditions) {
    const FreshCases::Side side = outside_of(condition);
    const std::vector<size_t> passes = passes_due_to(condition);
    for (int64_t i = 0; i < for_each; ++i) {
      // A pass on that side has its code built already.
      const bool from_pass = i % 3 == 2 && !passes.empty();
      const size_t base = from_pass ? random_.pick(passes) : any_failure();
      ask(i % 3 == 0 ? fresh_cases().nearest(base, side) : fresh_cases().draw(base, side));
    }
  }
}

// Configs differ here only by the keys that the conditions read.
std::vector<size_t> Survey::one_pass_for_each_config() const {
  constexpr size_t kMost = 8;
  const KeySet read = keys();
  std::set<Point> configs;
  std::vector<size_t> passes;
  for (size_t index = 0; index < evidence_.size() && passes.size() < kMost; ++index) {
    if (!evidence_[index].passes()) continue;
    Point config = evidence_[index].point;
    for (size_t key = 0; key < config.size(); ++key) {
      if (!read.test(key) || !evidence_.space().keys()[key].domain.is_list()) config[key] = {};
    }
    if (configs.insert(std::move(config)).second) passes.push_back(index);
  }
  return passes;
}

FreshCases::Side Survey::outside_of(const Condition& condition) const {
  FreshCases::Side side{.met = fit_.conditions, .broken = condition};
  std::erase(side.met, condition);
  return side;
}

// Most failures lie on a few lines, so the latest, which are the most varied, are drawn more often.
size_t Survey::any_failure() {
  const int64_t count = std::ssize(own_);
  const int64_t from_end = random_.below(random_.one_in(2) ? count : std::min<int64_t>(count, 32));
  return *std::next(own_.rbegin(), from_end);
}

}  // namespace tilefuzz
