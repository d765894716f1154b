#include "fuzz/diagnosis/rule.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "base/random.h"

namespace tilefuzz {
namespace {

struct Clause {
  Role input;
  Effect effect;
  Region region;
  std::array<Formula, 2> shift;  // From the right entry to the other.
  bool is_clamped = false;       // To the last line.
  int64_t times = 0;

  [[nodiscard]] Entry entry_at(const InputTables& tables, const Coordinates& at) const {
    if (effect == Effect::repeated) return {.line = times};
    const Entry right = tables.right_entry(input, at);
    const int64_t line = right.line + shift[0].at(at);
    return {.line = is_clamped ? std::min(line, tables.lines(input) - 1) : line,
            .along = right.along + shift[1].at(at)};
  }
};
using Clauses = std::vector<Clause>;

bool fit_shift(Clause& clause, const InputTables& tables, std::span<const Observation> observations) {
  const auto entry_of = [&](const Observation& s) {
    return s.effect == Effect::right ? tables.right_entry(clause.input, s.at) : s.entry;
  };
  for (const bool is_clamped : {false, true}) {
    std::array<std::vector<Formula::Sample>, 2> samples;
    for (const Observation& s : observations) {
      const Entry right = tables.right_entry(clause.input, s.at);
      if (!is_clamped || entry_of(s).line + 1 < tables.lines(clause.input))
        samples[0].push_back({s.at, entry_of(s).line - right.line});
      samples[1].push_back({s.at, entry_of(s).along - right.along});
    }
    const std::optional<Formula> line = Formula::fit(samples[0]);
    const std::optional<Formula> along = Formula::fit(samples[1]);
    if (!line || !along) continue;
    clause.shift = {*line, *along};
    clause.is_clamped = is_clamped;
    if (std::ranges::all_of(observations,
                            [&](const Observation& s) { return clause.entry_at(tables, s.at) == entry_of(s); }))
      return true;
  }
  return false;
}

std::optional<Clauses> fit_clauses(Role input, const InputTables& tables, std::span<const Observation> observations,
                                   const Coordinates& tile) {
  const auto kind_of = [](const Observation& s) {
    return std::pair(s.effect, s.effect == Effect::repeated ? s.entry.line : 0);
  };
  std::set<std::pair<Effect, int64_t>> kinds;
  for (const Observation& s : observations) {
    if (s.effect != Effect::right) kinds.insert(kind_of(s));
  }
  Clauses clauses;
  for (const auto& kind : kinds) {
    Clause& clause = clauses.emplace_back(Clause{.input = input, .effect = kind.first, .times = kind.second});
    if (clause.effect == Effect::unclear) return std::nullopt;
    std::vector<Observation> own;
    std::array<std::vector<Coordinates>, 2> places;
    for (const Observation& s : observations) {
      places[kind_of(s) == kind ? 0 : 1].push_back(s.at);
      if (kind_of(s) == kind) own.push_back(s);
    }
    const std::optional<Region> region = Region::fit(places[0], places[1], tables.extents(), tile);
    // A formula that is right in some places needs no region, and says more.
    if (clause.effect == Effect::replaced && kinds.size() == 1 && fit_shift(clause, tables, observations)) break;
    const bool names_entry = clause.effect == Effect::replaced || clause.effect == Effect::extra;
    if (!region || (names_entry && !fit_shift(clause, tables, own))) return std::nullopt;
    clause.region = *region;
  }
  return clauses;
}

const Clause* find_clause(const Clauses& clauses, const InputTables& tables, Role input, const Coordinates& at) {
  const auto found = std::ranges::find_if(
      clauses, [&](const Clause& c) { return c.input == input && c.region.holds(at, tables.extents()); });
  return found == clauses.end() ? nullptr : &*found;
}

double predict(const Clauses& clauses, const InputTables& tables, const Operands& x, int64_t output,
               std::span<const int64_t> ks) {
  const auto value = [&](Role input, int64_t k) {
    Observation s{.at = tables.place_of(output, k)};
    if (const Clause* clause = find_clause(clauses, tables, input, s.at))
      s = {.at = s.at, .effect = clause->effect, .entry = clause->entry_at(tables, s.at)};
    return contribution(tables, x, input, s);
  };
  double sum = 0;
  for (const int64_t k : ks) sum += value(kA, k) * value(kB, k) * value(kAScale, k) * value(kBScale, k);
  // The factors are left at 1 in every probe.
  for (const Stage& stage : tables.epilogue) {
    const bool is_probed = stage.operation == Stage::Operation::add && stage.coefficient() != 0;
    sum = stage.value(sum, is_probed && stage.tensor ? value(*stage.tensor, 0) : 1);
  }
  return sum;
}

// One operand is dense, and the other has as many k as the result has room for.
bool predicts(const Clauses& clauses, const ProbeCase& probe) {
  constexpr int64_t kMostRuns = 32;
  const InputTables tables(probe.problem);
  const Problem& p = tables.problem;
  const Role sparse =
      std::ranges::count(clauses, kB, &Clause::input) > 0 && std::ranges::count(clauses, kA, &Clause::input) == 0 ? kA
                                                                                                                  : kB;
  const auto terms = static_cast<int64_t>(std::clamp(probe.room / 64, 1.0, 64.0));
  Random random(2);
  std::vector<int64_t> order(p.k);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  for (int64_t run = 0; run < std::clamp<int64_t>(ceil_div(p.k, terms), 2, kMostRuns); ++run) {
    const int64_t first = run * terms < p.k ? run * terms : 0;
    const std::span ks = std::span(order).subspan(first, std::min(terms, p.k - first));
    Operands x = tables.blank;
    for (const Role input : kAllRoles) {
      const Use use = info_of(input).use;
      if (input == sparse || (use != Use::operand && use != Use::addend)) continue;
      InputTables::fill(x, input, [&](int64_t) { return random.sign() * static_cast<double>(random.between(1, 2)); });
    }
    for (int64_t line = 0; line < tables.lines(sparse); ++line) {
      for (const int64_t k : ks) (sparse == kA ? x.a : x.b).line(line)[k] = static_cast<float>(random.between(1, 2));
    }
    for (Factor* factor : {&x.a, &x.b}) {
      for (double& scale : factor->scales) scale = factor->scaled() ? static_cast<double>(random.between(1, 2)) : 1;
    }
    const std::vector<double> seen = probe.measure(x, std::nullopt);
    for (int64_t i = 0; i < p.outputs(); ++i) {
      if (find_clause(clauses, tables, kD, tables.place_of(i, 0)) != nullptr) continue;
      const double value = predict(clauses, tables, x, i, ks);
      const Format& format = format_of(p.d.type);
      if (seen[i] != round_to(format, value, Rounding::down) && seen[i] != round_to(format, value, Rounding::up))
        return false;
    }
  }
  return true;
}

std::string say(const std::string& output, Role input, Effect effect, const std::string& right,
                const std::string& other, int64_t times) {
  const bool scales = is_scale(input);
  const std::string term = info_of(input).use == Use::operand ? "the term with " + right : right;
  switch (effect) {
    case Effect::replaced:
      return fmt::format("{} {} {}, not {}", output, scales ? "is scaled by" : "uses", other, right);
    case Effect::extra: return fmt::format("{} uses {} as well as {}", output, other, right);
    case Effect::missing: return fmt::format("{} {} {}", output, scales ? "is not scaled by" : "lacks", term);
    case Effect::repeated:
      return fmt::format("{} {} {} {}", output, scales ? "is scaled by" : "counts", term,
                         times == 2 ? "twice" : fmt::format("{} times", times));
    case Effect::unwritten: return output + " is never written";
    case Effect::accumulated: return output + " is added to what was there";
    case Effect::constant: return output + " holds something that comes from no input";
    default: return fmt::format("{} depends on {} in some other way", output, right);
  }
}

std::string say(const Clause& clause, const InputTables& tables) {
  std::string right;
  std::string other;
  if (clause.input != kD) {
    std::array<Formula, 2> formulas = tables.right_formulas(clause.input);
    right = tables.name(clause.input, formulas[0].text(kTermNames), formulas[1].text(kTermNames));
    other = tables.name(clause.input, (formulas[0] += clause.shift[0]).text(kTermNames),
                        (formulas[1] += clause.shift[1]).text(kTermNames));
  }
  const std::string where = clause.region.text();
  return (where.empty() ? "" : "Where " + where + ", ") +
         say("D[m][n]", clause.input, clause.effect, right, other, clause.times) +
         (clause.is_clamped ? " (an index past the end takes the last)." : ".");
}

std::vector<std::string> tabulate(const Observations& observations, const InputTables& tables) {
  constexpr size_t kRowsEach = 12;
  std::vector<std::string> rows;
  for (const auto& [input, all] : observations) {
    const auto name = [&](Entry e) {
      return input == kD ? "" : tables.name(input, std::to_string(e.line), std::to_string(e.along));
    };
    const size_t end = rows.size() + kRowsEach;
    for (const Observation& s : all) {
      if (s.effect == Effect::right || rows.size() == end) continue;
      const std::string output = fmt::format("D[{}][{}]", s.at[kBatch] * tables.problem.m + s.at[kM], s.at[kN]);
      rows.push_back(say(output, input, s.effect, input == kD ? "" : name(tables.right_entry(input, s.at)),
                         name(s.entry), s.entry.line));
    }
  }
  return rows;
}

}  // namespace

Diagnosis find_rule(const ProbeCase& seen, const ProbeCase& fresh, const Coordinates& tile) {
  const InputTables tables(seen.problem);
  const Observations observations = observe(tables, seen.measure);
  Diagnosis diagnosis{.table = tabulate(observations, tables)};
  std::map<Role, std::optional<Clauses>, ByUse> fitted;
  for (const auto& [input, all] : observations) fitted[input] = fit_clauses(input, tables, all, tile);

  // A slip in one operand shows in the other's observations too. So each is tried alone, and then both.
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
  const auto rule =
      std::ranges::find_if(rules, [&](const Clauses& r) { return predicts(r, seen) && predicts(r, fresh); });
  if (rule == rules.end()) return diagnosis;
  for (const Clause& clause : *rule) diagnosis.sentences.push_back(say(clause, tables));
  return diagnosis;
}

}  // namespace tilefuzz
