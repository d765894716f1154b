#include "fuzz/triage/condition.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace tilefuzz {
namespace {

using Form = Condition::Form;

bool is_number(const Value& value) { return !std::holds_alternative<std::string>(value); }

std::string text_of_choice(const Quantity& of, std::span<const int64_t> places) {
  std::vector<Value> failing;
  std::vector<Value> others;
  for (int64_t i = 0; i < std::ssize(of.choices); ++i)
    (std::ranges::binary_search(places, i) ? failing : others).push_back(of.choices[i]);
  if (failing.size() == 1) return fmt::format("{} == {}", of.text, quote(failing.front()));
  if (std::ranges::all_of(of.choices, is_number)) {
    std::ranges::sort(failing, {}, as_number);
    std::ranges::sort(others, {}, as_number);
    if (as_number(others.back()) < as_number(failing.front()))
      return fmt::format("{} > {}", of.text, quote(others.back()));
    if (as_number(failing.back()) < as_number(others.front()))
      return fmt::format("{} <= {}", of.text, quote(failing.back()));
  }
  if (others.size() == 1) return fmt::format("{} != {}", of.text, quote(others.front()));
  std::vector<std::string> words(failing.size());
  std::ranges::transform(failing, words.begin(), quote);
  return fmt::format("{} in ({})", of.text, fmt::join(words, ", "));
}

// What kernels divide by, and whatever the values themselves suggest.
std::set<int64_t> moduli_for(const SeenValues& seen) {
  constexpr int64_t kEveryModulus = 64;
  std::set<int64_t> moduli;
  for (int64_t modulus = 2; modulus <= kEveryModulus; ++modulus) moduli.insert(modulus);
  for (int64_t power = kEveryModulus; power <= 4096; power *= 2) moduli.insert({power, power + power / 2});
  int64_t spacing = 0;
  for (const int64_t x : seen.failing) spacing = std::gcd(spacing, x - seen.failing.front());
  if (spacing > 1) moduli.insert(spacing);
  const auto hole = std::ranges::upper_bound(seen.only_passing, seen.failing.front());
  if (hole != seen.only_passing.end() && *hole > 1 && *hole <= 4096) moduli.insert(*hole);
  return moduli;
}

void add_residues(std::vector<Condition>& list, const Condition& blank, int64_t modulus, const SeenValues& seen) {
  const auto add = [&](Form form, int64_t low, int64_t high, double extra) {
    const double oddness = std::has_single_bit(static_cast<uint64_t>(modulus)) ? 0 : 0.05;
    list.push_back({.quantity = blank.quantity,
                    .form = form,
                    .value = low,
                    .highest = high,
                    .modulus = modulus,
                    .cost = blank.cost + extra + oddness});
  };
  // Within one period, a residue is only a threshold or a value.
  if (seen.failing.back() - seen.failing.front() < modulus) return;
  std::set<int64_t> residues;
  for (const int64_t x : seen.failing) {
    residues.insert(x % modulus);
    if (std::ssize(residues) == modulus) return;
  }
  const int64_t low = *residues.begin();
  const int64_t high = *residues.rbegin();
  if (low > 0) add(Form::other_residue, 0, 0, 0.15);
  if (low == high) {
    add(Form::residue, low, low, 0.2);
  } else if (modulus % 8 == 0 && high - low < modulus - 2 && std::ssize(residues) > 2) {
    add(Form::residue, low, high, 0.6);
  }
  if (std::ssize(residues) != modulus - 1 || low > 0) return;
  int64_t absent = 0;
  while (residues.contains(absent)) ++absent;
  add(Form::other_residue, absent, absent, 0.3);
}

}  // namespace

bool Condition::holds(int64_t x) const {
  switch (form) {
    case Form::above: return x > value;
    case Form::at_most: return x <= value;
    case Form::equal: return x == value;
    case Form::unequal: return x != value;
    case Form::among: return std::ranges::binary_search(values, x);
    case Form::residue: return x % modulus >= value && x % modulus <= highest;
    case Form::other_residue: return x % modulus != value;
    case Form::is_true: return x != 0;
  }
  return false;
}

std::string Condition::text(const Quantity& of) const {
  const std::string rest = fmt::format("{} % {}", of.text, modulus);
  switch (form) {
    case Form::above: return fmt::format("{} > {}", of.text, value);
    case Form::at_most: return fmt::format("{} <= {}", of.text, value);
    case Form::equal: return fmt::format("{} == {}", of.text, value);
    case Form::unequal: return fmt::format("{} != {}", of.text, value);
    case Form::among: return text_of_choice(of, values);
    case Form::other_residue: return fmt::format("{} != {}", rest, value);
    case Form::is_true: return of.text;
    case Form::residue: break;
  }
  if (value == highest) return fmt::format("{} == {}", rest, value);
  if (value == 0) return fmt::format("{} <= {}", rest, highest);
  if (highest == modulus - 1) return fmt::format("{} > {}", rest, value - 1);
  return fmt::format("{0} > {1} and {0} <= {2}", rest, value - 1, highest);
}

std::vector<Condition> candidate_conditions(size_t index, const Quantity& quantity, const SeenValues& seen) {
  constexpr size_t kMostHoles = 2;
  if (seen.only_passing.empty()) return {};
  const auto make = [&](Form form, int64_t value, double extra = 0) {
    return Condition{.quantity = index, .form = form, .value = value, .cost = quantity.cost + extra};
  };
  const int64_t lowest = seen.failing.front();
  const int64_t highest = seen.failing.back();
  if (quantity.form == Quantity::Form::relation || quantity.form == Quantity::Form::either)
    return lowest != 0 ? std::vector{make(Form::is_true, 1)} : std::vector<Condition>{};
  if (quantity.form == Quantity::Form::choice) {
    Condition among = make(Form::among, 0);
    among.values = seen.failing;
    return {among};
  }

  std::vector<Condition> list;
  // Where no larger value got a verdict, nothing says that the bug ends there.
  if (lowest == highest && seen.only_passing.back() > highest) list.push_back(make(Form::equal, lowest, -0.01));
  list.push_back(make(Form::above, lowest - 1));
  list.push_back(make(Form::at_most, highest));
  std::vector<int64_t> holes;
  std::ranges::copy_if(seen.only_passing, std::back_inserter(holes),
                       [&](int64_t x) { return x > lowest && x < highest; });
  for (size_t i = 0; quantity.form == Quantity::Form::size && holes.size() <= kMostHoles && i < holes.size(); ++i)
    list.push_back(make(Form::unequal, holes[i], 0.1));
  // A product has so many residues that one would always seem to fit.
  if (quantity.form == Quantity::Form::product) {
    for (int64_t modulus = 2; quantity.cost <= 2 && modulus <= 64; modulus *= 2) {
      const auto is_multiple = [modulus](int64_t x) { return x % modulus == 0; };
      if (std::ranges::any_of(seen.failing, is_multiple) || highest - lowest < modulus) continue;
      list.push_back(make(Form::other_residue, 0, 0.15));
      list.back().modulus = modulus;
    }
    return list;
  }
  for (const int64_t modulus : moduli_for(seen)) add_residues(list, make(Form::residue, 0), modulus, seen);
  return list;
}

}  // namespace tilefuzz
