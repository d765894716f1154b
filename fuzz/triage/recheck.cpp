#include "fuzz/triage/recheck.h"

#include <fmt/format.h>

#include "fuzz/search/corpus.h"

namespace tilefuzz {
namespace {

class Recheck {
 public:
  Recheck(Runner& runner, Journal& journal, Triage& triage, const Case& blank, const Cancel& cancel)
      : runner_(runner), space_(runner.space()), journal_(journal), triage_(triage), blank_(blank), cancel_(cancel) {}

  std::vector<std::string> run() {
    const Journal::Lock lock(journal_);
    std::vector<Journal::Entry> entries = journal_.read();
    std::erase_if(entries, [&](const Journal::Entry& e) {
      const bool waits = e.known ? !e.checked_on.contains(space_.arch()) || !e.settled
                                 : !e.settled && e.identity.arch == space_.arch();
      return !waits || !is_same_target(e.identity.target, blank_.target);
    });
    for (const Journal::Entry& entry : entries) {
      if (const std::optional<Case> c = case_of(entry.identity)) runner_.prefetch(*c);
    }
    for (const Journal::Entry& entry : entries) recheck(entry);
    return notes_;
  }

 private:
  [[nodiscard]] std::optional<Case> case_of(const KnownFinding& finding) const {
    try {
      Case c = CaseFile(finding.inline_case.json(), {}).read(space_);
      c.target = blank_.target;
      c.target_folder = blank_.target_folder;
      c.faults = blank_.faults;
      return c;
    } catch (const BadInput&) {
      return std::nullopt;
    }
  }

  // The target may have lost a key since, or the signature be of a later release.
  void add_matchers(const KnownFinding& finding) {
    const std::optional<Kind> kind = finding.kind();
    if (!kind || !finding.signature || finding.signature->version != kSignatureVersion) return;
    std::vector<Conditions> forms = finding.other_forms;
    forms.insert(forms.begin(), finding.signature->conditions);
    for (const Conditions& form : forms) {
      Signature matcher{.target = space_.declaration().name, .kind = *kind};
      try {
        for (const std::string& expression : form) {
          matcher.conditions.push_back(Condition::parse(expression));
          static_cast<void>(space_.compile(expression));
          static_cast<void>(space_.index_of(matcher.conditions.back().key));
        }
        journal_.add_matcher(finding.id, matcher);
      } catch (const BadInput& error) {
        notes_.push_back(
            fmt::format("the finding {} has a condition that cannot be read: {}", finding.id, error.what()));
      }
    }
  }

  Result rerun(const KnownFinding& finding, const std::optional<Case>& c) {
    runner_.set_cancel(cancel_);
    if (finding.inline_case.empty()) return {.status = Status::unrunnable, .reason = "it has no case"};
    if (!c) return {.status = Status::unrunnable, .reason = "its case is not legal here"};
    try {
      return runner_.run(*c);
    } catch (const Cancelled&) {
      return {.status = Status::unrunnable, .reason = "time ran out"};
    }
  }

  void recheck(const Journal::Entry& entry) {
    const KnownFinding& finding = entry.identity;
    const auto set_status = [&](KnownStatus status, const std::string& why_unchecked = {}) {
      journal_.set_status(finding.id, space_.arch(), status, why_unchecked);
    };
    const std::optional<Case> c = case_of(finding);
    Result result = rerun(finding, c);
    const bool fails_alike = result.failed() && finding.kind() == result.kind;
    const bool passes = result.status == Status::passed || result.status == Status::refused;
    const bool is_gone = passes && finding.kind() != Kind::nondeterministic;
    const bool needs_shrinking = fails_alike ? !finding.signature : result.failed() && !entry.known;

    if (c && needs_shrinking) {
      set_status(KnownStatus::fails);
      const double seconds = entry.finding ? entry.finding->found_after_seconds : 0;
      triage_.take_over(finding.id, {.c = *c, .result = result, .after_seconds = seconds}, cancel_);
    } else if (is_gone && !entry.known && entry.finding) {
      journal_.withdraw(finding.id);
      notes_.push_back(fmt::format("{}, which a killed process had found, no longer fails", entry.finding->case_path));
    } else if (is_gone) {
      set_status(finding.arch == space_.arch() ? KnownStatus::passes : KnownStatus::unchecked,
                 "it was seen on another architecture");
    } else {
      if (!entry.settled) journal_.settle(finding.id);
      if (result.failed()) result.reason = fmt::format("its case now fails in another way ({})", name_of(result.kind));
      set_status(fails_alike ? KnownStatus::fails : KnownStatus::unchecked,
                 passes ? "it passed this time, and fails only now and then" : result.reason);
      add_matchers(finding);
    }
  }

  Runner& runner_;
  const Space& space_;
  Journal& journal_;
  Triage& triage_;
  const Case& blank_;
  const Cancel& cancel_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> recheck_findings(Runner& runner, Journal& journal, Triage& triage, const Case& blank,
                                          const Cancel& cancel) {
  return Recheck(runner, journal, triage, blank, cancel).run();
}

}  // namespace tilefuzz
