#include "fuzz/diagnosis/clause.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilefuzz {
namespace {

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

std::string in_brackets(const std::string& text) {
  return text.find(' ') == std::string::npos ? text : "(" + text + ")";
}

std::string shifted(Formula right, const Formula& shift, bool is_xor) {
  if (!is_xor) return (right += shift).text(kTermNames);
  const std::string bits = shift.text(kTermNames);
  return bits == "0" ? right.text(kTermNames) : in_brackets(right.text(kTermNames)) + " ^ " + in_brackets(bits);
}

bool are_lost_alike(const Observation& a, const Observation& b) {
  const auto is_same = [&](size_t axis) { return a.at[axis] == b.at[axis]; };
  return a.effect == Effect::missing && b.effect == Effect::missing && is_same(kBatchIndex) && is_same(kMIndex) &&
         is_same(kNIndex);
}

}  // namespace

Entry Clause::entry_at(const InputTables& tables, const Coordinates& at) const {
  if (effect == Effect::repeated) return {.line = times};
  const Entry right = tables.right_entry(input, at);
  if (is_xor) return {.line = right.line ^ shift[0].at(at), .along = right.along ^ shift[1].at(at)};
  const int64_t line = right.line + shift[0].at(at);
  return {.line = is_clamped ? std::min(line, tables.lines(input) - 1) : line, .along = right.along + shift[1].at(at)};
}

std::string Clause::text(const InputTables& tables) const {
  std::string right;
  std::string other;
  if (input != kD) {
    const std::array<Formula, 2> formulas = tables.right_formulas(input);
    right = tables.name(input, formulas[0].text(kTermNames), formulas[1].text(kTermNames));
    other = tables.name(input, shifted(formulas[0], shift[0], is_xor), shifted(formulas[1], shift[1], is_xor));
  }
  const std::string where = region.text(frame);
  const char* ending = is_xor ? ", as an xor swizzle that is not undone would make it." : ".";
  return (where.empty() ? "" : "Where " + where + ", ") + say("D[m][n]", input, effect, right, other, times) +
         (is_clamped ? " (an index past the end takes the last)." : ending);
}

std::vector<std::string> tabulate(const Observations& observations, const InputTables& tables) {
  constexpr size_t kRowsEach = 12;
  std::vector<std::string> rows;
  for (const auto& [input, all] : observations) {
    const auto name = [&](Entry e) {
      return input == kD ? "" : tables.name(input, std::to_string(e.line), std::to_string(e.along));
    };
    const size_t end = rows.size() + kRowsEach;
    std::vector<Observation> wrong;
    std::ranges::copy_if(all, std::back_inserter(wrong), [](const auto& s) { return s.effect != Effect::right; });
    for (auto s = wrong.begin(); s != wrong.end() && rows.size() < end;) {
      const auto next = std::find_if(s + 1, wrong.end(), [&](const auto& later) { return !are_lost_alike(*s, later); });
      const std::string output =
          fmt::format("D[{}][{}]", s->at[kBatchIndex] * tables.problem.m + s->at[kMIndex], s->at[kNIndex]);
      const std::string right = input == kD ? "" : name(tables.right_entry(input, s->at));
      std::string row = say(output, input, s->effect, right, name(s->entry), s->entry.line);
      if (next - s > 1)
        row += fmt::format(", and {} more up to {}", next - s - 1, name(tables.right_entry(input, (next - 1)->at)));
      rows.push_back(std::move(row));
      s = next;
    }
  }
  return rows;
}

}  // namespace tilefuzz
