#include "fuzz/triage/triage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "fuzz/triage/first_release_id.h"
#include "fuzz/triage/kernel_probe.h"
#include "fuzz/triage/signature.h"
#include "harness/run/probes.h"

namespace tilefuzz {
namespace {

using Standing = Journal::Standing;

constexpr std::chrono::seconds kMostSortingCredit{60};

struct TurnEnded : std::exception {};

std::string key_of(const Case& c) { return hash_of(StoredCase(c).text()); }

std::vector<std::string> narrowed_keys(const Space& whole, const Space& narrowed) {
  std::vector<std::string> pins;
  for (size_t i = 0; i < whole.keys().size(); ++i) {
    const Key& key = narrowed.keys()[i];
    if (key.domain.text() != whole.keys()[i].domain.text()) pins.push_back(key.name + "=" + key.domain.text());
  }
  return pins;
}

void remove_files_of(const Finding& old, const Finding& kept, const fs::path& out) {
  if (old.case_path == kept.case_path) return;
  for (const std::string& path : {old.case_path, old.original_path, old.evidence_path, old.reproducer_path}) {
    if (!path.empty()) fs::remove(out / path);
  }
}

}  // namespace

void Triage::start_budget(const Cancel& cancel, const Failure& failure) {
  // A compile of host code takes a minute, and a new executor or a wrapper's compile some seconds.
  const bool is_slow = pace_.is_slow() || ends_executor(runner_, failure.symptom);
  const int slowness = runner_.target().declaration.has_host_code() ? 15 : is_slow ? 5 : 1;
  // A JIT is slow too while it meets its specialisations. So only a finding that outlasts its usual time shows the
  // need.
  tries_fewer_cases_ |= pace_.is_slow() && failure.spent >= options_.time_for_each;
  turn_ = kWholeTurn;
  turn_began_.reset();
  const Clock::time_point deadline = Clock::now() + slowness * options_.time_for_each - failure.spent;
  runner_.set_cancel([cancel, deadline] { return (cancel && cancel()) || Clock::now() > deadline; });
}

Triage::Family& Triage::family_of(const Symptom& symptom) {
  const auto found = std::ranges::find_if(families_, [&](const Family& each) { return each.symptom.is_like(symptom); });
  Family& family = found != families_.end()
                       ? *found
                       : families_.emplace_back(
                             Family{.symptom = symptom, .isolator = Isolator(space_, {}), .sorter = Sorter(space_)});
  const auto is_listed = [this, &family](const Case& c) {
    const Journal::Entry* entry = family.symptom.site.empty() ? intake_.recogniser().find(c, family.symptom) : nullptr;
    const auto is_it = [&](const auto& own) { return own.second == entry->key; };
    return entry != nullptr && std::ranges::none_of(family.keys, is_it);
  };
  const auto have_same_words = [this, &family](const Case& a, const Case& b) {
    const std::array results{recall(a), recall(b)};
    const Symptom* first = find_like(results[0], family.symptom);
    const Symptom* second = find_like(results[1], family.symptom);
    return first != nullptr && second != nullptr && first->is_targets_own && first->reason == second->reason;
  };
  family.isolator.set_options({.effort = effort_for(runner_, family.symptom, tries_fewer_cases_),
                               .is_one_bug = !symptom.site.empty(),
                               .is_listed = is_listed,
                               .is_wanted = options_.is_wanted,
                               .have_same_words = have_same_words});
  return family;
}

bool Triage::is_repeat(const Failure& failure) {
  const Journal::Entry* entry = intake_.recogniser().find(failure.c, failure.symptom);
  if (entry == nullptr || entry->key == failure.entry) return false;
  const std::string key = entry->key;
  if (entry->identity.kind() != failure.symptom.kind) journal_.add_effect(key, failure.symptom.kind);
  intake_.withdraw(failure, key);
  return true;
}

bool Triage::needs_sorting(const Failure& failure) const {
  return !failure.is_sorted && failure.symptom.site.empty() && compiles_slowly(runner_.target());
}

// The conditions of the one in hand will most likely cover it. One that has had a whole budget will get none.
std::optional<Triage::Outcome> Triage::wait_for_its_sort(Failure& failure, const Cancel& cancel, Clock::duration turn) {
  const bool is_one_in_hand = intake_.recogniser().find_unmeasured(failure.symptom, false) != nullptr;
  if (!is_one_in_hand && intake_.recogniser().find_unmeasured(failure.symptom, true) == nullptr) return std::nullopt;

  Sorter& sorter = family_of(failure.symptom).sorter;
  if (needs_sorting(failure) && !sorter.empty() && !sorter.resembles_earlier(failure.c)) {
    if (is_one_in_hand && sorting_credit_ <= Clock::duration::zero()) return Outcome::put_off;
    const Clock::time_point began = Clock::now();
    start_budget(cancel, failure);
    turn_ = is_one_in_hand ? std::max(turn, sorting_credit_) : kWholeTurn;
    try {
      if (sorter.add(failure.c, remembering_probe(failure.symptom))) intake_.enter(failure);
      failure.is_sorted = true;
    } catch (const TurnEnded&) {  // NOLINT(bugprone-empty-catch): it goes on in its next turn.
    } catch (const Cancelled&) {
      failure.is_sorted = true;
    }
    sorting_credit_ -= Clock::now() - began;
    if (!failure.entry.empty()) return std::nullopt;
  }
  if (is_one_in_hand) return Outcome::put_off;
  intake_.close(failure);
  return Outcome::done;
}

Triage::Outcome Triage::handle(Failure& failure, const Cancel& cancel, Clock::duration turn) {
  const Journal::Entry* own = journal_.find(failure.entry);
  if (!failure.entry.empty() && (own == nullptr || own->settled)) return Outcome::done;
  if (is_repeat(failure) || (failure.entry.empty() && intake_.is_full())) return Outcome::done;
  if (failure.entry.empty()) {
    if (const std::optional<Outcome> outcome = wait_for_its_sort(failure, cancel, turn)) return *outcome;
  }

  const Clock::time_point began = Clock::now();
  start_budget(cancel, failure);
  Family* family = nullptr;
  try {
    Failure again = failure;
    const Repeats repeats = failure.is_reproduced ? Repeats::alone : reproduce(runner_, again);
    failure = std::move(again);
    failure.is_reproduced = true;
    if (repeats == Repeats::no_finding) {
      intake_.withdraw(failure, {});
      return Outcome::no_finding;
    }
    if (is_repeat(failure)) return Outcome::done;
    family = &family_of(failure.symptom);
    seen_.try_emplace(key_of(failure.c), Seen{.status = Status::failed, .symptoms = {failure.symptom}});
    if (repeats == Repeats::not_alone) {
      family->isolator.bugs().push_back({.original = failure.c, .shrunk = failure.c, .is_one_off = true});
    } else if (family->isolator.find(failure.c) == nullptr) {
      turn_ = turn;
      if (needs_sorting(failure)) family->sorter.add_later(failure.c);
      failure.is_sorted = true;
      family->isolator.add(failure.c, remembering_probe(failure.symptom));
    }
  } catch (const TurnEnded&) {
    failure.spent += Clock::now() - began;
    sorting_credit_ = std::min<Clock::duration>(sorting_credit_ + (Clock::now() - began), kMostSortingCredit);
    if (!drop_unfinished(*family, failure)) {
      intake_.enter(failure);
      return Outcome::put_off;
    }
  } catch (const Cancelled&) {
    if (family == nullptr) intake_.close(failure);
    if (family != nullptr && !turn_began_) restore_last_turn(*family, failure);
  }
  if (family == nullptr) return Outcome::done;
  family->last_turns.erase(key_of(failure.c));
  settle_family(*family, failure);
  return Outcome::done;
}

// Returns whether the failure's own bug is finished. It then does not wait for the leads that its survey came upon.
bool Triage::drop_unfinished(Family& family, const Failure& failure) {
  const Bug* own = family.isolator.find(failure.c);
  const bool is_finished = own != nullptr && own->is_finished;
  std::list<Bug>& bugs = family.isolator.bugs();
  std::list<Bug> dropped;
  for (auto next = bugs.begin(); next != bugs.end();) {
    const auto bug = next++;
    if (!family.keys.contains(&*bug) && (!is_finished || &*bug != own)) dropped.splice(dropped.end(), bugs, bug);
  }
  family.last_turns.insert_or_assign(key_of(failure.c), std::move(dropped));
  return is_finished;
}

// Time ran out while the earlier turns were gone over, which for thousands of cases takes seconds.
void Triage::restore_last_turn(Family& family, const Failure& failure) {
  std::list<Bug>& last = family.last_turns[key_of(failure.c)];
  if (last.empty()) return;
  std::list<Bug>& bugs = family.isolator.bugs();
  bugs.remove_if([&](const Bug& bug) { return !family.keys.contains(&bug); });
  bugs.splice(bugs.end(), last);
}

// The failure's own entry goes to the bug that it lies in, or else to the one that it shrank to.
void Triage::settle_family(Family& family, const Failure& failure) {
  std::list<Bug>& bugs = family.isolator.bugs();
  const Bug* own = family.isolator.find(failure.c);
  if (own == nullptr)
    own = &*std::ranges::find_if(bugs.rbegin(), std::prev(bugs.rend()),
                                 [&](const Bug& bug) { return bug.original == failure.c; });
  const bool is_new = !family.keys.contains(own);
  if (is_new && !failure.entry.empty()) family.keys[own] = failure.entry;
  if (!is_new) intake_.withdraw(failure, family.keys.at(own));
  // Its own is last: while that entry waits, no worker makes another for a failure that one of these covers.
  Failure lead = failure;
  lead.after_seconds = seconds_since(intake_.options().started);
  for (Bug& bug : bugs) {
    if (&bug != own && std::exchange(bug.has_changed, false)) settle(family, bug, lead);
  }
  for (Bug& bug : bugs) {
    if (std::exchange(bug.has_changed, false)) settle(family, bug, failure);
  }
  std::erase_if(bugs, [&](const Bug& bug) { return !family.keys.contains(&bug); });
}

void Triage::settle(Family& family, Bug& bug, const Failure& first) {
  std::string key = family.keys.contains(&bug) ? family.keys.at(&bug) : "";
  const Failure shrunk = observe(bug, first);
  Finding finding = describe(bug, shrunk);
  if (const Journal::Entry* entry = journal_.find(key); entry != nullptr && entry->finding) {
    finding.found_after_seconds = entry->finding->found_after_seconds;
    if (entry->known) finding.set_id(entry->identity.id);
  }

  if (const std::optional<std::string> twin = find_twin(finding, shrunk, key)) {
    intake_.withdraw({.entry = key}, *twin);
    family.keys[&bug] = key = *twin;
    const Journal::Entry* entry = journal_.find(key);
    if (entry == nullptr || !entry->known) return;
    finding.set_id(entry->identity.id);
    store(key, finding, bug, shrunk);
    journal_.set_status(key, space_.arch(), KnownStatus::fails, Standing::covers);
    return;
  }
  if (key.empty()) {
    const Journal::Lock lock(journal_);
    if (intake_.is_full()) return;
    family.keys[&bug] = key = journal_.add(finding, false);
  }
  store(key, finding, bug, shrunk);
}

bool Triage::measure_again(const std::string& key, const Failure& failure, const Cancel& cancel) {
  const KnownFinding known = journal_.find(key)->identity;
  start_budget(cancel, failure);
  Isolator isolator(space_, {.effort = effort_for(runner_, failure.symptom, tries_fewer_cases_),
                             .is_wanted = [](const Case&) { return false; }});
  try {
    isolator.add(failure.c, remembering_probe(failure.symptom));
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): what it has measured so far will do.
  }
  const Bug& bug = isolator.bugs().front();
  if (known.signature && !changes_between(space_, failure.c, bug.shrunk).empty()) return false;
  if (bug.triggers.empty()) return true;
  const Failure shrunk = observe(bug, failure);
  Finding finding = describe(bug, shrunk);
  if (known.signature) finding.set_id(known.id);
  store(key, finding, bug, shrunk);
  journal_.set_status(key, space_.arch(), KnownStatus::fails, Standing::covers);
  return true;
}

Result Triage::recall(const Case& c) const {
  const auto found = seen_.find(key_of(c));
  if (found == seen_.end()) return {};
  const Seen& seen = found->second;
  return {.status = seen.status, .symptoms = seen.symptoms, .hazards = seen.hazards};
}

Probe Triage::remembering_probe(const Symptom& symptom) {
  return probe_for(runner_, symptom, [this](const Case& c) {
    const std::string key = key_of(c);
    if (const Cancel& cancel = runner_.cancel(); cancel && cancel()) throw Cancelled{};
    if (seen_.contains(key)) return recall(c);
    if (!turn_began_) turn_began_ = Clock::now();
    if (Clock::now() - *turn_began_ > turn_) throw TurnEnded{};
    const Clock::time_point began = Clock::now();
    Result result = runner_.run(c);
    if (const Effort usual; usual.cost_of(c.problem) <= usual.most_products)
      pace_.record(space_.build_key_at(space_.point_of(c)), Clock::now() - began);
    seen_.emplace(key, Seen{.status = result.status, .symptoms = result.symptoms, .hazards = result.hazards});
    options_.on_tried(c);
    return result;
  });
}

Failure Triage::observe(const Bug& bug, const Failure& first) {
  Failure failure{.c = bug.shrunk, .symptom = first.symptom, .after_seconds = first.after_seconds};
  const Result seen = recall(bug.shrunk);
  if (const Symptom* symptom = find_like(seen, first.symptom)) failure.symptom = *symptom;
  const Symptom* last = seen.symptoms.empty() ? nullptr : &seen.symptoms.back();
  if (!failure.symptom.site.empty() && last != nullptr && last->follows_sites)
    add_line(failure.symptom.detail, "In this case, " + last->reason + ".");
  if (!bug.is_shrunk || !gives_wrong_values(failure.symptom.kind)) return failure;
  try {
    // What failed every time may, with fewer waves or outputs, fail only now and then.
    reproduce(runner_, failure);
    locate_uninitialized(runner_, failure.c, failure.symptom);
    if (failure.symptom.kind != Kind::uninitialized) add_line(failure.symptom.detail, zeroing_hint(runner_, failure.c));
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): it is true without these.
  }
  return failure;
}

Finding Triage::describe(const Bug& bug, const Failure& shrunk) const {
  Finding finding = describe_failure(space_, shrunk, intake_.options().execution);
  finding.shrunk = bug.is_shrunk;
  const Point point = space_.point_of(shrunk.c);
  for (const Rule& rule : space_.rules()) {
    if (space_.holds(rule, point)) continue;
    add_line(finding.detail, fmt::format("It breaks a rule that the target checks, and so should be refused: {} ({}).",
                                         rule.reason, rule.text));
  }
  if (bug.triggers.empty() && !bug.is_one_off) {
    add_line(finding.detail, kOutOfTime);
    return finding;
  }

  const Signature signature{.target = space_.declaration().name,
                            .kind = finding.kind,
                            .site = finding.scope.site,
                            .conditions = telling_conditions(bug.headline.conditions)};
  finding.set_id(signature.id());
  finding.signature = StoredSignature{.version = kSignatureVersion, .conditions = signature.conditions};
  if (!signature.conditions.empty()) finding.title = signature.title(bug.headline.is_sharp);
  const std::vector<Trigger> distinct = bug.distinct_triggers();
  if (distinct.size() > 1 && std::ranges::all_of(distinct, &Trigger::is_sharp))
    finding.title = signature.title(distinct);
  if (bug.is_one_off) return finding;
  finding.scope.measured = bug.measured(space_);
  finding.pinned = narrowed_keys(runner_.space(), space_);
  for (const Trigger& trigger : bug.triggers) {
    if (trigger.conditions != bug.headline.conditions)
      finding.other_forms.push_back(telling_conditions(trigger.conditions));
  }
  return finding;
}

// A listed finding that is this one, though it did not cover the failure: its case passes now, or it was measured
// over other values, or it is an id and no more.
std::optional<std::string> Triage::find_twin(const Finding& finding, const Failure& shrunk,
                                             const std::string& own_key) {
  if (!finding.signature) return std::nullopt;
  std::map<std::string, std::string> bare_ids;
  for (const Journal::Entry& entry : journal_.read()) {
    const KnownFinding& other = entry.identity;
    if (entry.key == own_key || !entry.settled) continue;
    const bool is_bare = entry.known && other.inline_case.empty();
    if (is_bare) bare_ids.emplace(other.id, entry.key);
    const bool has_same_conditions = other.scope.measured && other.signature == finding.signature &&
                                     other.kind() == finding.kind && other.scope.site.id == finding.scope.site.id &&
                                     intake_.recogniser().is_ours(entry);
    const bool may_take_it = is_bare || entry.standing_on(space_.arch()) != Standing::lapsed;
    if (may_take_it && (other.id == finding.id || has_same_conditions)) return entry.key;
  }
  try {
    const std::string id = bare_ids.empty() ? ""
                                            : first_release_id(runner_.space(), finding.kind, shrunk.c,
                                                               probe_for(runner_, shrunk.symptom));
    return bare_ids.contains(id) ? std::optional(bare_ids.at(id)) : std::nullopt;
  } catch (const Cancelled&) {
    return std::nullopt;
  }
}

// The files come first, and the journal names them only once they are there.
void Triage::store(const std::string& key, Finding& finding, const Bug& bug, const Failure& shrunk) {
  const fs::path& out = intake_.options().out;
  const Journal::Entry* entry = journal_.find(key);
  const std::optional<Finding> before = entry != nullptr ? entry->finding : std::nullopt;
  if (entry != nullptr) finding.scope.effects = entry->identity.scope.effects;
  if (bug.original != shrunk.c) {
    finding.original_path = "originals/" + fs::path(finding.case_path).filename().string();
    save_text(out / finding.original_path, StoredCase(bug.original).text(), finding.title);
  }
  save_finding(finding, out);
  options_.explain(runner_, space_, shrunk, finding, out);
  save_finding(finding, out);
  journal_.update(key, finding);
  if (before) remove_files_of(*before, finding, out);
}

}  // namespace tilefuzz
