#include "fuzz/triage/replayed.h"

#include <fmt/format.h>

#include <set>
#include "base/text.h"
#include "fuzz/search/corpus.h"

namespace tilefuzz {
namespace {

bool has_site(const KnownFinding& known, const Case& c, const Symptom& symptom) {
  return !symptom.site.empty() && known.scope.has_site(symptom.site) && is_same_target(known.target, c.target);
}

// Of the known finding's own case. One of release 0.1.0 has no site, and is the first of its kind.
bool is_its_failure(const KnownFinding& known, const Result& result, const Symptom& symptom) {
  if (!known.scope.site.empty()) return false;
  if (known.scope.measured && !symptom.site.empty()) return false;
  const Kind kind = known.kind_name.empty() ? result.kind : known.kind().value_or(result.kind);
  const auto first = std::ranges::find(result.symptoms, kind, &Symptom::kind);
  return first != result.symptoms.end() && &*first == &symptom;
}

}  // namespace

KnownInReplay::KnownInReplay(std::vector<KnownFinding> known) {
  for (KnownFinding& entry : known)
    outcomes_.push_back({.known = std::move(entry), .why_unchecked = "its case did not run"});
}

std::vector<Symptom> KnownInReplay::take(const Case& c, const std::string& finding_id, const Result& result) {
  const StoredCase stored(c);
  std::set<const Symptom*> taken;
  for (KnownOutcome& outcome : outcomes_) {
    const KnownFinding& known = outcome.known;
    const bool is_its_case = known.id == finding_id || known.inline_case == stored;
    bool has_a_site = false;
    for (const Symptom& symptom : result.symptoms) {
      const bool is_listed = known.scope.has_effect(symptom.kind);
      const bool is_its_effect = has_a_site && symptom.site.empty() &&
                                 (symptom.follows_sites ? is_listed || is_its_case : is_listed && is_its_case);
      if (!is_its_effect && !has_site(known, c, symptom) && !(is_its_case && is_its_failure(known, result, symptom)))
        continue;
      has_a_site |= !symptom.site.empty();
      outcome.status = KnownStatus::fails;
      taken.insert(&symptom);
    }
    const auto is_its_hazard = [&](const Symptom& hazard) { return has_site(known, c, hazard); };
    if (std::ranges::any_of(result.hazards, is_its_hazard)) outcome.status = KnownStatus::fails;
    if (!is_its_case || outcome.status == KnownStatus::fails) continue;
    outcome.why_unchecked =
        result.failed() ? "its case now fails in another way" : "its case was not judged, or fails only now and then";
    if (result.status == Status::passed && known.kind() != Kind::nondeterministic) outcome.status = KnownStatus::passes;
  }
  std::vector<Symptom> news;
  std::ranges::copy_if(result.symptoms, std::back_inserter(news),
                       [&](const Symptom& each) { return !taken.contains(&each); });
  return news;
}

std::vector<Finding> describe_symptoms(const Space& space, const Case& c, std::span<const Symptom> symptoms,
                                       Execution execution) {
  std::vector<Finding> findings;
  for (const Symptom& symptom : symptoms) {
    const auto is_its_place = [&](const Finding& each) {
      return !each.scope.site.empty() && (symptom.follows_sites || each.kind == symptom.kind);
    };
    const auto listed = std::ranges::find_if(findings, is_its_place);
    if (listed == findings.end()) {
      Finding& finding = findings.emplace_back(describe_failure(space, {.c = c, .symptom = symptom}, execution));
      // Many cases may share a site, and each has a file of its own.
      const std::string text = finding.inline_case.text();
      finding.set_id(
          hash_of(findings.size() == 1 ? text : text + std::string(name_of(symptom.kind))).substr(0, kIdDigits));
    } else if (symptom.site.empty()) {
      listed->scope.add_effect(symptom.kind);
      add_line(listed->detail, fmt::format("In this case, {}.", symptom.reason));
    } else {
      listed->scope.other_sites.push_back(symptom.site.id);
      add_line(listed->detail, fmt::format("Also {}: {}", symptom.site.text, symptom.reason));
    }
  }
  return findings;
}

}  // namespace tilefuzz
