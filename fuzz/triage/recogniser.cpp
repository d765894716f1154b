#include "fuzz/triage/recogniser.h"

#include <algorithm>

#include "base/errors.h"
#include "fuzz/search/corpus.h"
#include "harness/target/target.h"

namespace tilefuzz {
namespace {

// One slip may leave outputs wrong in one case and unwritten in the next. A known finding covers only the kinds that
// it was seen to cause.
bool may_be_its_kind(const Journal::Entry& entry, Kind kind) {
  const std::optional<Kind> own = entry.identity.kind();
  if (own == kind || entry.identity.scope.has_effect(kind)) return true;
  return !entry.known && own && gives_wrong_values(*own) &&
         (gives_wrong_values(kind) || kind == Kind::nondeterministic);
}

}  // namespace

bool Recogniser::is_ours(const Journal::Entry& entry) const { return is_same_target(entry.identity.target, target_); }

bool Recogniser::covers(const Journal::Entry& entry, const Case& c) {
  const std::optional<Measured>& measured = entry.identity.scope.measured;
  if (!measured) return false;
  Compiled& compiled = compiled_[entry.key];
  if (std::exchange(compiled.revision, entry.revision) != entry.revision) {
    try {
      compiled.extent.emplace(space_, *measured);
    } catch (const BadInput&) {
      compiled.extent.reset();  // The target has lost a key since.
    }
  }
  return compiled.extent && compiled.extent->covers(c);
}

const Journal::Entry* Recogniser::find(const Case& c, const Symptom& symptom) {
  for (const Journal::Entry& entry : journal_.read()) {
    const Scope& scope = entry.identity.scope;
    if (entry.standing_on(space_.arch()) != Journal::Standing::covers || scope.site.empty() != symptom.site.empty())
      continue;
    const bool matches =
        scope.site.empty() ? may_be_its_kind(entry, symptom.kind) && covers(entry, c) : scope.has_site(symptom.site);
    if (matches && is_ours(entry)) return &entry;
  }
  return nullptr;
}

bool Recogniser::count_if_listed(const Case& c, const Symptom& symptom) {
  const Journal::Entry* entry = find(c, symptom);
  if (entry == nullptr) return false;
  if (entry->identity.kind() != symptom.kind && !entry->identity.scope.has_effect(symptom.kind))
    journal_.add_effect(entry->key, symptom.kind);
  journal_.count_repeats(entry->key);
  return true;
}

// A known race that had never reached an output, and now does, is news.
bool Recogniser::count_as_effect(std::span<const Symptom> symptoms, const Symptom& effect) {
  bool is_accounted_for = false;
  for (const Symptom& symptom : symptoms) {
    if (symptom.site.empty()) continue;
    const Journal::Entry* entry = find({}, symptom);
    const bool lists_it = entry != nullptr && entry->identity.scope.has_effect(effect.kind);
    if (entry != nullptr && !entry->known && !lists_it) journal_.add_effect(entry->key, effect.kind);
    is_accounted_for |= entry == nullptr || !entry->known || lists_it;
  }
  return is_accounted_for;
}

const Journal::Entry* Recogniser::find_unmeasured(const Symptom& symptom, bool is_settled) {
  for (const Journal::Entry& entry : journal_.read()) {
    const KnownFinding& other = entry.identity;
    const bool is_alike = other.kind() == symptom.kind && other.scope.site.id == symptom.site.id;
    if (!entry.known && entry.settled == is_settled && !other.scope.measured && is_alike && is_ours(entry))
      return &entry;
  }
  return nullptr;
}

const Journal::Entry* Recogniser::find_being_measured(const Symptom& symptom) {
  for (const Journal::Entry& entry : journal_.read()) {
    const bool waits = entry.standing_on(space_.arch()) == Journal::Standing::being_measured;
    if (waits && symptom.site.empty() && entry.identity.kind() == symptom.kind && is_ours(entry)) return &entry;
  }
  return nullptr;
}

}  // namespace tilefuzz
