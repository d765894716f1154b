#include "fuzz/campaign/merge_rules.h"

#include <set>

#include "fuzz/search/corpus.h"

namespace tilefuzz {
namespace {

void add(int64_t& into, int64_t more) { into += more; }

void add(ValueCounts& into, const ValueCounts& more) {
  into.judged += more.judged;
  into.refused += more.refused;
}

void add(CorpusSummary& into, const CorpusSummary& more) {
  into.cases += more.cases;
  into.replayed += more.replayed;
  into.added += more.added;
  into.pruned += more.pruned;
}

template <class T>
void add(Named<T>& into, const Named<T>& more) {
  for (const auto& [name, counts] : more) {
    const auto same = std::ranges::find(into, name, &std::pair<std::string, T>::first);
    if (same == into.end()) {
      into.emplace_back(name, counts);
    } else {
      add(same->second, counts);
    }
  }
}

// Runs share build keys. Where one does not list its own, the largest count is all that is sure.
void merge_code(TargetSummary& into, const TargetSummary& more) {
  using Build = CodeSummary::Build;
  CodeSummary& code = into.code;
  code.was_inspected |= more.code.was_inspected;
  std::set<Build> builds(code.builds.begin(), code.builds.end());
  builds.insert(more.code.builds.begin(), more.code.builds.end());
  code.builds.assign(builds.begin(), builds.end());

  std::set<std::string> hashes;
  for (const Build& build : builds) hashes.insert(build.hash);
  into.configs = std::max<int64_t>({into.configs, more.configs, std::ssize(hashes)});
  const int64_t holding = std::ranges::count_if(builds, &Build::holds_instruction);
  const int64_t spilling = std::ranges::count_if(builds, &Build::uses_scratch);
  code.instruction_found =
      std::min(into.configs, std::max({code.instruction_found, more.code.instruction_found, holding}));
  code.use_scratch = std::min(into.configs, std::max({code.use_scratch, more.code.use_scratch, spilling}));
  if (more.code.most_scratch_bytes > code.most_scratch_bytes) {
    code.most_scratch_bytes = more.code.most_scratch_bytes;
    code.most_scratch_in = more.code.most_scratch_in;
  }
}

void merge_target(TargetSummary& into, const TargetSummary& more) {
  if (more.cases > into.cases) into.median_shape = more.median_shape;
  // The longest run's growth says most of whether a longer one would help.
  if (more.seconds > into.seconds) into.coverage.growth = more.coverage.growth;
  into.coverage.add(more.coverage);
  into.cases += more.cases;
  into.failed += more.failed;
  into.refused += more.refused;
  into.unrunnable += more.unrunnable;
  into.unchecked += more.unchecked;
  into.skipped += more.skipped;
  into.checked_outputs += more.checked_outputs;
  into.unchecked_outputs += more.unchecked_outputs;
  add(into.why_refused, more.why_refused);
  add(into.why_unrunnable, more.why_unrunnable);
  add(into.why_unchecked, more.why_unchecked);
  add(into.left_unchecked, more.left_unchecked);
  add(into.relations, more.relations);
  add(into.values, more.values);
  add(into.corpus, more.corpus);
  merge_code(into, more);
  into.seconds = std::max(into.seconds.value_or(0), more.seconds.value_or(0));
  if (more.reach) (into.reach ? *into.reach : into.reach.emplace()).widen(*more.reach);
  if (into.sizes && more.sizes) add_bands(into.sizes->bands, more.sizes->bands);
  if (!into.sizes) into.sizes = more.sizes;
  if (!into.legal_configs) into.legal_configs = more.legal_configs;
  // Only what every run pinned was left out of all.
  std::erase_if(into.pins, [&](const std::string& pin) { return std::ranges::count(more.pins, pin) == 0; });
  for (const Hazard& hazard : more.hazards) merge_into(into.hazards, hazard);
  for (const std::string& sentence : more.unfinished) add_once(into.unfinished, sentence);
  for (const std::string& note : more.notes) add_once(into.notes, note);
}

std::vector<std::set<std::string>> forms_of(const Finding& finding) {
  if (!finding.signature) return {};
  std::vector<std::set<std::string>> forms;
  forms.reserve(1 + finding.other_forms.size());
  forms.emplace_back(finding.signature->conditions.begin(), finding.signature->conditions.end());
  for (const Conditions& form : finding.other_forms) forms.emplace_back(form.begin(), form.end());
  return forms;
}

// So that the finding that is kept covers what either was measured to.
void add_triggers(std::optional<Measured>& into, const std::optional<Measured>& more) {
  if (!into || !more || into->within != more->within) return;
  for (const Trigger& trigger : more->triggers) {
    if (std::ranges::count(into->triggers, trigger.conditions, &Trigger::conditions) == 0)
      into->triggers.push_back(trigger);
  }
}

bool spares_exact_inputs(const Finding& finding) {
  const std::optional<Measured>& measured = finding.scope.measured;
  return measured && std::ranges::all_of(measured->triggers, &Trigger::spares_exact_inputs);
}

// They have one site, or every case that meets the conditions of `b` meets those of `a`.
bool explains(const Finding& a, const Finding& b) {
  if (a.id == b.id) return true;
  if (a.kind != b.kind || !is_same_target(a.target, b.target)) return false;
  if (!a.scope.site.empty() || !b.scope.site.empty()) return a.scope.site.id == b.scope.site.id;
  // Having no conditions then says nothing: it failed only once, or only on other inputs.
  if ((!a.scope.measured && b.scope.measured) || (spares_exact_inputs(a) && !spares_exact_inputs(b))) return false;
  for (const auto& wide : forms_of(a)) {
    for (const auto& narrow : forms_of(b)) {
      // A bug with no conditions on one architecture says nothing of another.
      if (std::ranges::includes(narrow, wide) && (!wide.empty() || a.arch == b.arch)) return true;
    }
  }
  return false;
}

void fold_into(std::vector<Finding>& findings, const Finding& more) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& each) { return explains(each, more); });
  if (same == findings.end()) {
    findings.push_back(more);
    return;
  }
  Finding& kept = *same;
  kept.repeats = kept.repeats.value_or(0) + more.repeats.value_or(0) + 1;
  kept.found_after_seconds = std::min(kept.found_after_seconds, more.found_after_seconds);
  if (kept.case_path != more.case_path) add_once(kept.other_case_paths, more.case_path);
  for (const std::string& effect : more.scope.effects) add_once(kept.scope.effects, effect);
  add_triggers(kept.scope.measured, more.scope.measured);
  if (kept.id != more.id && more.signature) add_once(kept.other_forms, more.signature->conditions);
  for (const Conditions& form : more.other_forms) add_once(kept.other_forms, form);
}

}  // namespace

void merge_into(std::vector<TargetSummary>& targets, const TargetSummary& more) {
  const auto same = std::ranges::find_if(targets, [&](const TargetSummary& each) {
    return each.target == more.target && each.arch == more.arch && each.execution == more.execution;
  });
  if (same == targets.end()) {
    targets.push_back(more);
  } else {
    merge_target(*same, more);
  }
}

void merge_into(std::vector<Hazard>& hazards, const Hazard& more) {
  const auto same = std::ranges::find(hazards, more.site.id, [](const Hazard& each) { return each.site.id; });
  if (same == hazards.end()) {
    hazards.push_back(more);
  } else {
    same->cases += more.cases;
  }
}

void merge_into(std::vector<KnownOutcome>& known, const KnownOutcome& more) {
  const auto same =
      std::ranges::find_if(known, [&](const KnownOutcome& each) { return each.known.id == more.known.id; });
  if (same == known.end()) {
    known.push_back(more);
    return;
  }
  const int64_t repeats = same->repeats.value_or(0) + more.repeats.value_or(0);
  const bool says_more =
      same->status != KnownStatus::fails || (more.known.scope.measured && !same->known.scope.measured);
  if (says_more && more.status != KnownStatus::unchecked) *same = more;
  same->repeats = repeats;
}

std::vector<Finding> fold_findings(std::vector<Finding> findings) {
  // The fewest conditions first, so that the result does not depend on their order.
  std::ranges::stable_sort(findings, {},
                           [](const Finding& f) { return f.signature ? f.signature->conditions.size() : SIZE_MAX; });
  std::vector<Finding> folded;
  for (const Finding& finding : findings) fold_into(folded, finding);
  std::ranges::stable_sort(folded, {}, &Finding::found_after_seconds);
  return folded;
}

}  // namespace tilefuzz
