#include "fuzz/diagnosis/rule.h"

#include <algorithm>
#include <set>

#include "fuzz/diagnosis/clause.h"
#include "fuzz/diagnosis/suspects.h"

namespace tilefuzz {
namespace {

using Clauses = std::vector<Clause>;

// Fits the shifts of a clause whose form is set. An entry outside its table shows as a term that is missing.
bool fit_shift(Clause& clause, const InputTables& tables, std::span<const Observation> observations) {
  const auto entry_of = [&](const Observation& s) {
    return s.effect == Effect::right ? tables.right_entry(clause.input, s.at) : s.entry;
  };
  const auto difference = [&](int64_t seen, int64_t right) { return clause.is_xor ? seen ^ right : seen - right; };
  std::array<std::vector<Formula::Sample>, 2> samples;
  for (const Observation& s : observations) {
    if (s.effect == Effect::missing) continue;
    const Entry right = tables.right_entry(clause.input, s.at);
    const Entry seen = entry_of(s);
    if (!clause.is_clamped || seen.line + 1 < tables.lines(clause.input))
      samples[0].push_back({s.at, difference(seen.line, right.line)});
    samples[1].push_back({s.at, difference(seen.along, right.along)});
  }
  const std::optional<Formula> line = Formula::fit(samples[0]);
  const std::optional<Formula> along = Formula::fit(samples[1]);
  if (!line || !along) return false;
  clause.shift = {*line, *along};
  return std::ranges::all_of(observations, [&](const Observation& s) {
    const Entry entry = clause.entry_at(tables, s.at);
    return s.effect == Effect::missing ? !tables.has(clause.input, entry) : entry == entry_of(s);
  });
}

// As a sum, unless only flipped bits fit, or they are the same bits everywhere.
bool fit_entries(Clause& clause, const InputTables& tables, std::span<const Observation> observations) {
  Clause flipped = clause;
  flipped.is_xor = true;
  const bool fits_as_xor = fit_shift(flipped, tables, observations);
  const auto is_constant = [](const Clause& c) { return std::ranges::all_of(c.shift, &Formula::is_constant); };
  for (const bool is_clamped : {false, true}) {
    Clause added = clause;
    added.is_clamped = is_clamped;
    if (!fit_shift(added, tables, observations) || (fits_as_xor && is_constant(flipped) && !is_constant(added)))
      continue;
    clause = added;
    return true;
  }
  if (fits_as_xor) clause = flipped;
  return fits_as_xor;
}

bool fit_region(Clause& clause, const InputTables& tables, std::span<const Observation> observations,
                const Coordinates& tile) {
  std::vector frames{Region::Frame::problem};
  if (tables.problem.groups.size() > 1) frames.insert(frames.begin(), Region::Frame::group);
  for (const Region::Frame frame : frames) {
    std::vector<Region::Place> inside;
    std::vector<Region::Place> outside;
    for (const Observation& s : observations) {
      const bool is_its = s.effect == clause.effect && (s.effect != Effect::repeated || s.entry.line == clause.times);
      (is_its ? inside : outside).push_back(tables.place_in(frame, s.at));
    }
    const std::optional<Region> region = Region::fit(inside, outside, tile);
    if (!region) continue;
    clause.region = *region;
    clause.frame = frame;
    return true;
  }
  return false;
}

std::optional<Clauses> fit_clauses(Role input, const InputTables& tables, std::span<const Observation> observations,
                                   const Coordinates& tile) {
  using Effects = std::set<std::pair<Effect, int64_t>>;
  Effects effects;
  for (const Observation& s : observations) {
    if (s.effect != Effect::right) effects.emplace(s.effect, s.effect == Effect::repeated ? s.entry.line : 0);
  }
  // A formula that is right in some places needs no region, and says more.
  Clause everywhere{.input = input, .effect = Effect::replaced};
  const bool only_replaces =
      effects == Effects{{Effect::replaced, 0}} || effects == Effects{{Effect::replaced, 0}, {Effect::missing, 0}};
  if (only_replaces && fit_entries(everywhere, tables, observations)) return Clauses{everywhere};

  Clauses clauses;
  for (const auto& [effect, times] : effects) {
    Clause& clause = clauses.emplace_back(Clause{.input = input, .effect = effect, .times = times});
    if (effect == Effect::unclear || !fit_region(clause, tables, observations, tile)) return std::nullopt;
    if (effect != Effect::replaced && effect != Effect::extra) continue;
    std::vector<Observation> own;
    std::ranges::copy_if(observations, std::back_inserter(own),
                         [&](const Observation& s) { return s.effect == clause.effect; });
    if (!fit_entries(clause, tables, own)) return std::nullopt;
  }
  return clauses;
}

// A slip in one operand shows in the other's observations too. So each is tried alone, and then both.
std::vector<Clauses> fit_rules(const Observations& observations, const InputTables& tables, const Coordinates& tile) {
  std::map<Role, std::optional<Clauses>, ByUse> fitted;
  for (const auto& [input, all] : observations) fitted[input] = fit_clauses(input, tables, all, tile);
  std::vector<Clauses> rules;
  for (const Role left_out : {kB, kA, kD}) {
    Clauses rule;
    bool fits = true;
    for (const auto& [input, clauses] : fitted) {
      if (input == left_out && input != kD) continue;
      fits &= clauses.has_value();
      if (clauses) rule.insert(rule.end(), clauses->begin(), clauses->end());
    }
    if (fits && !rule.empty()) rules.push_back(std::move(rule));
  }
  std::ranges::stable_sort(rules, {}, &Clauses::size);
  return rules;
}

bool predicts(const Clauses& clauses, const ProbeCase& probe) {
  const auto speaks_of = [&](Role input) { return std::ranges::count(clauses, input, &Clause::input) > 0; };
  RandomRuns runs(probe, {.sparse = speaks_of(kB) && !speaks_of(kA) ? kA : kB});
  const InputTables& tables = runs.tables();
  const auto find_clause = [&](Role input, const Coordinates& at) {
    return std::ranges::find_if(
        clauses, [&](const Clause& c) { return c.input == input && c.region.holds(tables.place_in(c.frame, at)); });
  };
  const auto term = [&](Role input, const Coordinates& at) {
    const auto clause = find_clause(input, at);
    if (clause == clauses.end()) return Observation{.at = at};
    return Observation{.at = at, .effect = clause->effect, .entry = clause->entry_at(tables, at)};
  };
  const auto source = [&](int64_t output) {
    return find_clause(kD, tables.place_of(output, 0)) == clauses.end() ? std::optional(output) : std::nullopt;
  };
  return runs.agree_with({.term = term, .source = source});
}

// In a small case an index may pass the end, where it did not in whole tiles.
Clauses clamped(Clauses clauses) {
  for (Clause& clause : clauses) clause.is_clamped = true;
  return clauses;
}

std::vector<std::string> sentences_of(const Clauses& clauses, const InputTables& tables) {
  std::vector<std::string> sentences;
  sentences.reserve(clauses.size());
  for (const Clause& clause : clauses) sentences.push_back(clause.text(tables));
  return sentences;
}

// Where K is split depends on the shape in a way that no region states. A small case fits any shift, but how often it
// counts a term is measured outright.
bool only_miscounts(const Clauses& clauses) {
  const auto count = [&](Effect effect) { return std::ranges::count(clauses, effect, &Clause::effect); };
  return count(Effect::repeated) > 0 && count(Effect::repeated) + count(Effect::missing) == std::ssize(clauses);
}

}  // namespace

std::optional<std::string> find_suspect(const ProbeCases& cases, int64_t tile_m) {
  // A wrong stride in the sparse operand would read the k that a run leaves out, so each has its turn at being dense.
  for (const Role sparse : {kB, kA}) {
    const RandomRuns::Options options{.sparse = sparse, .has_zero_padding = true, .varies_factors = true};
    std::array runs{RandomRuns(cases.shown, options), RandomRuns(cases.fitted, options),
                    RandomRuns(cases.fresh, options)};
    if (runs.front().agree_with({})) continue;
    for (const Suspect& suspect : suspects_for(cases.shown.problem, tile_m)) {
      if (std::ranges::all_of(runs,
                              [&](RandomRuns& each) { return each.agree_with(suspect.model_for(each.tables())); }))
        return suspect.sentence;
    }
  }
  return std::nullopt;
}

Diagnosis find_rule(const ProbeCases& cases, const Coordinates& tile) {
  if (const std::optional<std::string> sentence = find_suspect(cases, tile[kMIndex])) return {.sentences = {*sentence}};

  const InputTables tables(cases.fitted.problem);
  const Observations observations = observe(tables, cases.fitted.measure);
  Diagnosis diagnosis{.fitted_table = tabulate(observations, tables)};
  for (const Clauses& rule : fit_rules(observations, tables, tile)) {
    if (!predicts(rule, cases.fitted) || !predicts(rule, cases.fresh)) continue;
    diagnosis.sentences = sentences_of(rule, tables);
    diagnosis.holds_for_shown = predicts(rule, cases.shown) || predicts(clamped(rule), cases.shown);
    if (diagnosis.holds_for_shown) return diagnosis;
  }

  const InputTables shown_tables(cases.shown.problem);
  const Observations of_shown = observe(shown_tables, cases.shown.measure);
  diagnosis.shown_table = tabulate(of_shown, shown_tables);
  if (!diagnosis.sentences.empty()) return diagnosis;
  for (const Clauses& rule : fit_rules(of_shown, shown_tables, tile)) {
    if (!only_miscounts(rule) || !predicts(rule, cases.shown)) continue;
    diagnosis.sentences = sentences_of(rule, shown_tables);
    diagnosis.holds_for_fresh = false;
    break;
  }
  return diagnosis;
}

}  // namespace tilefuzz
