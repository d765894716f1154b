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
                                 : !e.settled && e.summary["arch"] == space_.arch();
      return !waits || !is_same_target(e.summary["target"], blank_.target);
    });
    for (const Journal::Entry& entry : entries) {
      if (const std::optional<Case> c = case_of(entry.summary)) runner_.prefetch(*c);
    }
    for (const Journal::Entry& entry : entries) recheck(entry);
    return notes_;
  }

 private:
  [[nodiscard]] std::optional<Case> case_of(const Json& finding) const {
    try {
      Case c = CaseFile(finding["inline_case"], {}).read(space_);
      c.target = blank_.target;
      c.target_folder = blank_.target_folder;
      c.faults = blank_.faults;
      return c;
    } catch (const BadInput&) {
      return std::nullopt;
    }
  }

  // The target may have lost a key since, or the signature be of a later release.
  void add_matchers(const Json& finding) {
    const auto* kind = std::ranges::find(kKindNames, finding["kind"].get<std::string>());
    const Json& signature = finding["signature"];
    if (kind == kKindNames.end() || signature.is_null() || signature.value("version", Json()) != kSignatureVersion)
      return;
    Json forms = finding.value("other_forms", Json::array());
    forms.insert(forms.begin(), signature["conditions"]);
    for (const Json& form : forms) {
      Signature matcher{.target = space_.declaration().name, .kind = static_cast<Kind>(kind - kKindNames.begin())};
      try {
        for (const std::string expression : form) {
          matcher.conditions.push_back(Condition::parse(expression));
          static_cast<void>(space_.compile(expression));
          static_cast<void>(space_.index_of(matcher.conditions.back().key));
        }
        journal_.add_matcher(finding["id"], matcher);
      } catch (const BadInput& error) {
        notes_.push_back(fmt::format("the finding {} has a condition that cannot be read: {}",
                                     finding["id"].get<std::string>(), error.what()));
      }
    }
  }

  void recheck(const Journal::Entry& entry) {
    const Json& finding = entry.summary;
    const std::string id = finding["id"];
    const auto set_status = [&](const std::string& status, const std::string& why = {}) {
      journal_.set_status(id, space_.arch(), status, why);
    };
    const std::optional<Case> c = case_of(finding);
    Result result{.status = Status::unrunnable,
                  .reason = finding["inline_case"].is_null() ? "it has no case" : "its case is not legal here"};
    runner_.set_cancel(cancel_);
    try {
      if (c) result = runner_.run(*c);
    } catch (const Cancelled&) {
      result.reason = "time ran out";
    }
    const bool fails = result.failed() && finding["kind"] == name_of(result.kind);
    const bool passes = result.status == Status::passed || result.status == Status::refused;
    const bool is_gone = passes && finding["kind"] != name_of(Kind::nondeterministic);

    if (c && result.failed() && (fails ? finding["signature"].is_null() : !entry.known)) {
      set_status("fails");
      triage_.take_over(id, {.c = *c, .result = result, .after_seconds = finding.value("found_after_seconds", 0.0)},
                        cancel_);
    } else if (is_gone && !entry.known) {
      journal_.withdraw(id);
      notes_.push_back(
          fmt::format("{}, which a killed process had found, no longer fails", finding["case"].get<std::string>()));
    } else if (is_gone) {
      set_status(finding["arch"] == space_.arch() ? "passes" : "unchecked", "it was seen on another architecture");
    } else {
      if (!entry.settled) journal_.record_as_it_is(finding);
      if (result.failed()) result.reason = fmt::format("its case now fails in another way ({})", name_of(result.kind));
      set_status(fails ? "fails" : "unchecked",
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
