#include "fuzz/triage/isolate.h"

#include <algorithm>

#include "fuzz/triage/extent.h"
#include "fuzz/triage/shrinker.h"
#include "harness/model/size_limits.h"

namespace tilefuzz {
namespace {

// Calls a function as it goes out of scope, as it does when a probe throws.
template <class Function>
struct Finally {
  Function function;
  ~Finally() { function(); }
};
template <class Function>
Finally(Function) -> Finally<Function>;

void take_survey(Bug& bug, const Survey& survey) {
  const std::optional<Trigger>& trigger = survey.trigger();
  if (!trigger) return;
  bug.triggers = {*trigger};
  bug.headline = *trigger;
  bug.passes = survey.passes_inside();
  bug.has_changed = true;
}

size_t count_other_choices(const Space& space, const Case& a, const Case& b) {
  return std::ranges::count_if(changes_between(space, a, b), [&](const auto& change) {
    return space.keys()[space.index_of(change.first)].domain.is_list();
  });
}

// Whether each failure of the later bug meets the conditions of the earlier, whatever its encoding.
bool lies_within(const Space& space, const Survey& later, std::vector<Trigger> earlier) {
  for (Trigger& trigger : earlier) trigger.spares_exact_inputs = false;
  const Extent extent(space, {.triggers = std::move(earlier)});
  return std::ranges::all_of(later.failures(), [&](const Case& c) { return extent.covers(c); });
}

}  // namespace

std::vector<Trigger> Bug::distinct_triggers() const {
  std::vector<Trigger> distinct = triggers;
  std::erase_if(distinct, [&](const Trigger& trigger) { return std::ranges::count(narrower, trigger) > 0; });
  return distinct;
}

Measured Bug::measured(const Space& space) const {
  Measured measured{.triggers = triggers, .within = values_of_keys(space)};
  for (const Case& c : passes) measured.passes.push_back(changes_between(space, shrunk, c));
  return measured;
}

bool Isolator::covers(const Bug& bug, const Case& c) const {
  return Extent(space_, {.triggers = bug.triggers}).covers(c);
}

const Bug* Isolator::find(const Case& failing) const {
  const auto found = std::ranges::find_if(bugs_, [&](const Bug& bug) { return covers(bug, failing); });
  return found == bugs_.end() ? nullptr : &*found;
}

Probe Isolator::apart_from_others(const Probe& probe, const Bug* own) const {
  std::vector<Extent> others;
  for (const Bug& bug : bugs_) {
    if (&bug != own) others.emplace_back(space_, Measured{.triggers = bug.triggers});
  }
  Probe apart = probe;
  apart.ask = [this, others, ask = probe.ask](const Case& c) {
    const Answer answer = ask(c);
    const auto covers_it = [&](const Extent& extent) { return extent.covers(c); };
    const bool is_theirs = answer == Answer::same && (options_.is_listed(c) || std::ranges::any_of(others, covers_it));
    return is_theirs ? Answer::other : answer;
  };
  return apart;
}

// Shrinking may slip from one bug into another. The first failure then lies outside what was measured, and is taken up
// again. So are a few of the failures that the surveys come upon.
void Isolator::add(const Case& failing, const Probe& probe) {
  constexpr int kMostLeads = 3;
  std::vector<Case> leads = isolate(failing, probe);
  if (options_.is_one_bug) return;
  std::erase_if(leads, std::not_fn(options_.is_wanted));
  for (int followed = 0; followed < kMostLeads; ++followed) {
    std::erase_if(leads, [&](const Case& c) { return find(c) != nullptr; });
    const bool is_covered = find(failing) != nullptr;
    if (is_covered && leads.empty()) return;
    // A lead that there is no time for is left to the search.
    const size_t before = bugs_.size();
    const Finally drop_unfinished{[&] {
      if (is_covered && bugs_.size() > before && bugs_.back().triggers.empty()) bugs_.pop_back();
    }};
    std::ranges::copy_if(isolate(is_covered ? leads.front() : failing, probe), std::back_inserter(leads),
                         options_.is_wanted);
  }
}

std::vector<Case> Isolator::isolate(const Case& failing, const Probe& probe) {
  Bug& bug = bugs_.emplace_back(Bug{.original = failing, .shrunk = failing});
  shrink_and_survey(bug, apart_from_others(probe, &bug));
  std::vector<Case> strays = bug.survey ? bug.survey->strays() : std::vector<Case>{};
  for (Bug& earlier : bugs_) {
    if (&earlier == &bug || !joins(earlier, bug, probe)) continue;
    bugs_.pop_back();
    return strays;
  }
  bug.is_finished = true;
  return strays;
}

void Isolator::shrink_and_survey(Bug& bug, const Probe& probe) {
  shrink(space_, bug.shrunk, probe);
  bug.is_shrunk = true;
  while (trade_values(space_, bug.shrunk, probe)) shrink(space_, bug.shrunk, probe);
  Effort effort = options_.effort;
  if (!check_host_size(bug.shrunk.problem).empty()) effort.try_few_cases();
  Survey& survey = bug.survey.emplace(space_, bug.shrunk, effort, options_.is_one_bug);
  const Finally keep_what_was_tested{[&] { take_survey(bug, survey); }};
  survey.run(probe);
}

// Passing and failing cannot tell two bugs from one that has two triggers. Two sets of sharp conditions are two bugs,
// unless one set covers both, or they are mirror images, or steps of one slope, or they turn on one key and raise
// one error.
bool Isolator::joins(Bug& earlier, const Bug& later, const Probe& probe) {
  constexpr size_t kMostTriggers = 3;
  if (!earlier.survey || !later.survey || earlier.triggers.empty() || later.triggers.empty()) return false;
  Survey& survey = *earlier.survey;
  const Survey& other = *later.survey;
  if (earlier.triggers.size() == 1 && survey.absorbs(other, probe)) {
    take_survey(earlier, survey);
    return true;
  }
  if (lies_within(space_, other, earlier.triggers)) earlier.narrower.push_back(later.headline);

  Case c = later.shrunk;
  shrink(space_, c, probe);
  const bool shrinks_into_it = covers(earlier, c);
  if (!shrinks_into_it && trade_values(space_, c, probe) && covers(earlier, c)) {
    earlier.triggers.push_back(later.headline);
    earlier.has_changed = true;
    return true;
  }

  const KeySet both = survey.keys() | other.keys();
  const bool is_slope = both.count() > 1 && (both == survey.keys() || both == other.keys()) &&
                        (shrinks_into_it || survey.keys() == other.keys());
  const bool are_sharp = earlier.triggers.front().is_sharp && later.headline.is_sharp;
  const bool are_both_loose = !earlier.headline.is_sharp && !later.headline.is_sharp;
  const bool is_scattered = (!are_sharp && shrinks_into_it) ||
                            (are_both_loose && count_other_choices(space_, earlier.shrunk, later.shrunk) < 2);
  const bool is_same_error =
      (survey.keys() & other.keys()).any() && options_.have_same_words(earlier.shrunk, later.shrunk);
  if (!is_slope && !is_scattered && !is_same_error) return false;

  std::vector<Trigger> steps = earlier.triggers;
  steps.push_back(later.headline);
  survey.blend(other, probe);
  take_survey(earlier, survey);
  if (is_same_error || (are_sharp && steps.size() <= kMostTriggers)) {
    earlier.triggers = std::move(steps);
    earlier.passes.clear();
  }
  return true;
}

}  // namespace tilefuzz
