#include "fuzz/triage/recheck.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/search/corpus.h"
#include "fuzz/triage/kernel_probe.h"
#include "harness/space/case_file.h"

namespace tilefuzz {
namespace {

using Standing = Journal::Standing;

std::vector<Journal::Entry> waiting_entries(const Space& space, Journal& journal, const Case& blank) {
  std::vector<Journal::Entry> entries = journal.read();
  std::erase_if(entries, [&](const Journal::Entry& e) {
    const bool is_unchecked =
        !e.standings.contains(space.arch()) || e.standing_on(space.arch()) == Standing::being_measured;
    const bool waits = e.known ? is_unchecked : e.inherited && e.identity.arch == space.arch();
    return !waits || !is_same_target(e.identity.target, blank.target);
  });
  return entries;
}

std::optional<Case> case_of(const Space& space, const KnownFinding& finding, const Case& blank) {
  try {
    Case c = CaseFile(finding.inline_case.json(), {}).read(space);
    c.target = blank.target;
    c.target_folder = blank.target_folder;
    c.faults = blank.faults;
    return c;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

// One of release 0.1.0 has no site. The emulator then stopped at the first report, so that is the one that it means.
const Symptom* symptom_of(const KnownFinding& finding, const Result& result) {
  for (const std::vector<Symptom>* list : {&result.symptoms, &result.hazards}) {
    for (const Symptom& symptom : *list) {
      const Scope& scope = finding.scope;
      const bool has_its_site = symptom.site.id == scope.site.id || (scope.site.empty() && !scope.measured);
      if (has_its_site && (finding.kind() == symptom.kind || finding.kind_name.empty())) return &symptom;
    }
  }
  return nullptr;
}

class Recheck {
 public:
  Recheck(Runner& runner, Journal& journal, Intake& intake, const Case& blank)
      : runner_(runner), space_(runner.space()), journal_(journal), intake_(intake), blank_(blank) {}

  Rechecked run() && {
    for (const Case& c : inherited_cases(space_, journal_, blank_)) runner_.prefetch(c);
    for (const Journal::Entry& entry : waiting_entries(space_, journal_, blank_)) {
      const std::optional<Case> c = case_of(space_, entry.identity, blank_);
      const Result result = rerun(entry.identity, c);
      if (entry.known) {
        recheck_known(entry, c.value_or(Case{}), result);
      } else if (entry.finding) {
        recheck_inherited(entry, *entry.finding, c.value_or(Case{}), result);
      }
    }
    return std::move(rechecked_);
  }

 private:
  Result rerun(const KnownFinding& finding, const std::optional<Case>& c) {
    if (finding.inline_case.empty()) return {.status = Status::unrunnable, .reason = "it has no case"};
    if (!c) return {.status = Status::unrunnable, .reason = "its case is not legal here"};
    try {
      return runner_.run(*c);
    } catch (const Cancelled&) {
      return {.status = Status::unrunnable, .reason = "time ran out"};
    }
  }

  // Other races and stray accesses are other findings' business.
  static bool is_gone(const KnownFinding& finding, const Result& result) {
    const bool has_only_sites =
        std::ranges::none_of(result.symptoms, [](const Symptom& each) { return each.site.empty(); });
    return (result.judged() || result.status == Status::refused) && has_only_sites &&
           finding.kind() != Kind::nondeterministic;
  }

  void recheck_inherited(const Journal::Entry& entry, const Finding& finding, const Case& c, const Result& result) {
    const Symptom* symptom = symptom_of(entry.identity, result);
    if (symptom == nullptr && is_gone(entry.identity, result)) {
      journal_.withdraw(entry.key);
      rechecked_.notes.push_back(
          fmt::format("{}, which a killed process had found, no longer fails", finding.case_path));
    } else if (symptom != nullptr && !finding.scope.measured) {
      rechecked_.to_triage.push_back(
          {.c = c, .symptom = *symptom, .after_seconds = finding.found_after_seconds, .entry = entry.key});
    } else {
      journal_.update(entry.key, finding);
    }
  }

  void recheck_known(const Journal::Entry& entry, const Case& c, const Result& result) {
    const KnownFinding& known = entry.identity;
    const auto set = [&](KnownStatus status, Standing standing, const std::string& why_unchecked = {}) {
      journal_.set_status(entry.key, space_.arch(), status, standing, why_unchecked);
    };
    const Symptom* symptom = symptom_of(known, result);
    if (symptom == nullptr && is_gone(known, result)) {
      set(known.arch == space_.arch() ? KnownStatus::passes : KnownStatus::unchecked,
          known.scope.measured || !known.scope.site.empty() ? Standing::dormant : Standing::lapsed,
          "it was seen on another architecture");
    } else if (symptom == nullptr && result.status == Status::passed) {
      set(KnownStatus::unchecked, known.scope.measured ? Standing::covers : Standing::dormant,
          "it passed this time, and fails only now and then");
    } else if (symptom == nullptr) {
      set(KnownStatus::unchecked, result.failed() ? Standing::dormant : Standing::lapsed,
          result.failed() ? fmt::format("its case now fails in another way ({})", name_of(result.symptoms.back().kind))
                          : result.reason);
    } else if (!symptom->site.empty()) {
      if (known.scope.site.empty()) adopt_site(entry.key, *symptom, result);
      set(KnownStatus::fails, Standing::covers);
    } else if (!known.scope.measured || !intake_.recogniser().covers(entry, c)) {
      set(KnownStatus::fails, Standing::being_measured);
      rechecked_.to_measure.push_back({.c = c, .symptom = *symptom, .entry = entry.key});
    } else {
      set(KnownStatus::fails,
          has_spread(known, *known.scope.measured, c, *symptom) ? Standing::lapsed : Standing::covers);
    }
  }

  void adopt_site(const std::string& key, const Symptom& symptom, const Result& result) {
    journal_.set_site(key, symptom.site);
    if (result.failed() && result.symptoms.back().follows_sites) journal_.add_effect(key, result.symptoms.back().kind);
  }

  // Whether a case that passed when the finding was measured fails now.
  bool has_spread(const KnownFinding& known, const Measured& measured, const Case& c, const Symptom& symptom) {
    if (symptom.kind == Kind::nondeterministic || symptom.follows_sites) return false;
    for (const Named<std::string>& changes : measured.passes) {
      const std::optional<Case> passed = with_changes(space_, c, changes);
      const Result result = passed ? rerun(known, passed) : Result{};
      const Symptom* again = find_like(result, symptom);
      if (again == nullptr || !passed) continue;
      rechecked_.to_triage.push_back({.c = *passed, .symptom = *again});
      rechecked_.notes.push_back(
          fmt::format("the known finding {} now fails where it passed, and so covers nothing", known.id));
      return true;
    }
    return false;
  }

  Runner& runner_;
  const Space& space_;
  Journal& journal_;
  Intake& intake_;
  const Case& blank_;
  Rechecked rechecked_;
};

}  // namespace

std::vector<Case> inherited_cases(const Space& space, Journal& journal, const Case& blank) {
  std::vector<Case> cases;
  for (const Journal::Entry& entry : waiting_entries(space, journal, blank)) {
    if (std::optional<Case> c = case_of(space, entry.identity, blank)) cases.push_back(std::move(*c));
  }
  return cases;
}

Rechecked recheck_findings(Runner& runner, Journal& journal, Intake& intake, const Case& blank) {
  return Recheck(runner, journal, intake, blank).run();
}

}  // namespace tilefuzz
