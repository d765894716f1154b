#include "fuzz/triage/intake.h"

#include <fmt/format.h>

#include "harness/model/summary.h"

namespace tilefuzz {

std::vector<Failure> Intake::take(const Case& c, const Result& result, double after_seconds) {
  std::vector<Failure> failures;
  for (const Symptom& symptom : result.symptoms) {
    if (symptom.follows_sites && recogniser_.count_as_effect(result.symptoms, symptom)) continue;
    if (recogniser_.count_if_listed(c, symptom)) continue;
    const Journal::Lock lock(journal_);
    if (recogniser_.count_if_listed(c, symptom)) continue;
    Failure failure{.c = c, .symptom = symptom, .after_seconds = after_seconds};
    const bool is_first =
        recogniser_.find_unmeasured(symptom, false) == nullptr && recogniser_.find_being_measured(symptom) == nullptr;
    if (is_first && !is_full()) failure.entry = record(failure);
    failures.push_back(std::move(failure));
  }
  return failures;
}

void Intake::enter(Failure& failure) {
  const Journal::Lock lock(journal_);
  if (failure.entry.empty() && !is_full()) failure.entry = record(failure);
}

// One case may fail in the same way twice, and must not take the entry of the first time.
std::string Intake::record(const Failure& failure) {
  const Finding finding = describe_failure(space_, failure, options_.execution);
  if (journal_.find(finding.case_path) != nullptr) return {};
  save_finding(finding, options_.out);
  return journal_.add(finding, false);
}

void Intake::withdraw(const Failure& failure, const std::string& key) {
  int64_t count = 1;
  if (const Journal::Entry* entry = journal_.find(failure.entry); entry != nullptr && entry->finding) {
    count += entry->repeats;
    for (const std::string& effect : entry->identity.scope.effects) {
      if (const std::optional<Kind> kind = KnownFinding{.kind_name = effect}.kind()) journal_.add_effect(key, *kind);
    }
    const std::string path = entry->finding->case_path;
    journal_.withdraw(failure.entry);
    const Journal::Entry* kept = journal_.find(key);
    if (kept == nullptr || !kept->finding || kept->finding->case_path != path) fs::remove(options_.out / path);
  }
  if (!key.empty()) journal_.count_repeats(key, count);
}

void Intake::close_entries() {
  for (const Journal::Entry& entry : std::vector(journal_.read())) {
    if (entry.settled || entry.inherited || !entry.finding) continue;
    Finding finding = *entry.finding;
    if (!finding.signature) add_line(finding.detail, kOutOfTime);
    journal_.update(entry.key, finding);
  }
}

void Intake::save_lookalike(const Failure& failure) {
  constexpr size_t kMostConfigs = 32;
  if (lookalike_build_keys_.size() == kMostConfigs) return;
  if (!lookalike_build_keys_.insert(space_.build_key_at(space_.point_of(failure.c))).second) return;
  Finding finding = describe_failure(space_, failure, options_.execution);
  finding.case_path = kLookalikesFolder / fs::path(finding.case_path).filename();
  save_finding(finding, options_.out);
}

std::optional<std::string> Intake::note_on_lookalikes() const {
  if (lookalike_build_keys_.empty()) return std::nullopt;
  return fmt::format(
      "more cases failed than there was time to tell apart. They are counted with a finding of their kind, and may be "
      "other bugs. {}/ in the output folder has some, for `tilefuzz minimize`",
      kLookalikesFolder);
}

// With no time to tell them apart, one failure of a sort stands for the others.
std::optional<std::string> Intake::close(const Failure& failure) {
  const Journal::Entry* own = journal_.find(failure.entry);
  if (!failure.entry.empty() && (own == nullptr || own->settled)) return std::nullopt;
  const Journal::Entry* same = recogniser_.find(failure.c, failure.symptom);
  if (same == nullptr)
    same = recogniser_.find(failure.c, {.kind = Kind::nondeterministic, .site = failure.symptom.site});
  if (same == nullptr) same = recogniser_.find_unmeasured(failure.symptom, true);
  if (same == nullptr && failure.entry.empty()) same = recogniser_.find_unmeasured(failure.symptom, false);
  if (same != nullptr && same->key != failure.entry) {
    if (failure.symptom.site.empty() && !same->identity.scope.measured) save_lookalike(failure);
    withdraw(failure, std::string(same->key));
    return std::nullopt;
  }
  if (const Journal::Entry* known = recogniser_.find_being_measured(failure.symptom);
      known != nullptr && failure.entry.empty()) {
    return fmt::format(
        "time ran out before the known finding {} was measured, so failures of its kind could not be told from it. Run "
        "for longer once, and keep that run's known.json",
        known->identity.id);
  }

  const std::string key = !failure.entry.empty() || is_full() ? failure.entry : record(failure);
  if (key.empty()) return std::nullopt;
  Finding finding = describe_failure(space_, failure, options_.execution);
  add_line(finding.detail, kOutOfTime);
  save_finding(finding, options_.out);
  journal_.update(key, finding);
  return std::nullopt;
}

}  // namespace tilefuzz
