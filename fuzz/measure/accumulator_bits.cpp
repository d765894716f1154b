#include "fuzz/measure/accumulator_bits.h"

#include <fmt/format.h>

#include <set>

#include "fuzz/triage/neighbours.h"
#include "harness/run/probes.h"
#include "harness/space/solver.h"

namespace tilefuzz {
namespace {

std::optional<Point> simplest_point(const Space& space) {
  return Solver(space).solve(
      [&](size_t key, const Point&) { return Preference{.value = space.keys()[key].domain.simplest()}; });
}

// The simplest case under each operand type, and from there each value of the keys that may choose the instruction:
// those that leave the tile at one instruction.
std::vector<Case> one_instruction_cases(const Space& space, const Case& blank) {
  const std::optional<Point> simplest = simplest_point(space);
  if (!simplest) return {};
  std::vector<Case> cases{space.moved_to(blank, *simplest)};
  std::set<std::string> seen;
  const Expression atom =
      space.compile("tile_m * tile_n * tile_k == atom_m * atom_n * atom_k ? atom_m * 1000 + atom_k : 0");
  for (size_t key = 0; key < space.keys().size(); ++key) {
    if (!space.keys()[key].changes_code) continue;
    for (size_t i = 0, count = cases.size(); i < count; ++i) {
      for (const Value& value : space.keys()[key].domain.distinct()) {
        const std::optional<Case> c = step(space, cases[i], key, value);
        const Value shape = c ? atom.evaluate(space.point_of(*c)) : Value(int64_t{0});
        if (!c || shape == Value(int64_t{0})) continue;
        if (seen.insert(to_string(shape) + std::string(format_of(c->problem.a.type).name) +
                        std::string(format_of(c->problem.b.type).name))
                .second)
          cases.push_back(*c);
      }
    }
  }
  cases.erase(cases.begin());
  return cases;
}

// Its normal values lie from 2^lowest to 2^(lowest + span). The lowest is f16's at least, so products stay normal in
// f32.
int lowest(Type type) { return std::max(format_of(type).min_exponent, -14); }
int span(Type type) { return exponent_of(format_of(type).max) - lowest(type); }

// The smallest normal product, beside one that is 2^bits times as large: in the same instruction, or the next.
bool keeps_small_term(Runner& runner, const Case& c, int bits, int64_t small_k) {
  const int a_low = lowest(c.problem.a.type);
  const int b_low = lowest(c.problem.b.type);
  const int a_up = std::min(bits, span(c.problem.a.type));
  Operands x(c.problem);
  x.a.values[0] = static_cast<float>(power_of_two(a_low + a_up));
  x.b.values[0] = static_cast<float>(power_of_two(b_low + bits - a_up));
  x.a.values[small_k] = static_cast<float>(power_of_two(a_low));
  x.b.values[small_k] = static_cast<float>(power_of_two(b_low));
  return measure(runner, c, x).front() == power_of_two(a_low + b_low) * (power_of_two(bits) + 1);
}

AccumulatorBits measure_float(Runner& runner, Case c) {
  constexpr int kF32Bits = 24;
  c.problem.k = 2 * runner.space().geometry_at(runner.space().point_of(c)).tile_k;
  const int limit = std::min(kF32Bits, span(c.problem.a.type) + span(c.problem.b.type) + 1);
  int bits = 1;
  while (bits < limit && keeps_small_term(runner, c, bits, 1) && keeps_small_term(runner, c, bits, c.problem.k - 1))
    ++bits;
  return {.measured = bits, .limit = limit, .declared = c.inputs.sizing.accumulator_bits};
}

// Odd sums of 127 * 127, each twice the last.
AccumulatorBits measure_integer(Runner& runner, const Case& start) {
  constexpr int kI32Bits = 31;
  Case c = step(runner.space(), start, runner.space().index_of("d_type"), "i32").value_or(start);
  int bits = 14;
  for (; bits < kI32Bits; ++bits) {
    c.problem.k = (int64_t{2} << (bits - 14)) - 1;
    Operands x(c.problem);
    std::ranges::fill(x.a.values, 127);
    std::ranges::fill(x.b.values, 127);
    if (measure(runner, c, x).front() != static_cast<double>(c.problem.k) * 127 * 127) break;
  }
  return {.measured = bits, .limit = kI32Bits, .declared = c.inputs.sizing.accumulator_bits};
}

}  // namespace

bool can_measure_accumulators(const Space& space) {
  const std::optional<Point> point = simplest_point(space);
  if (!point || space.declaration().has_host_code()) return false;
  return std::ranges::all_of(std::array{"atom_m", "atom_n", "atom_k"},
                             [&](const char* name) { return space.lookup(name, *point).has_value(); });
}

std::vector<AccumulatorBits> measure_accumulators(Runner& runner, const Case& blank) {
  const std::vector<Case> cases = one_instruction_cases(runner.space(), blank);
  for (const Case& c : cases) runner.prefetch(c);
  std::vector<AccumulatorBits> all;
  for (const Case& c : cases) {
    AccumulatorBits bits =
        format_of(c.problem.a.type).is_integer() ? measure_integer(runner, c) : measure_float(runner, c);
    if (const std::shared_ptr<const Built> built = runner.build(c)) bits.instruction = built->instruction;
    bits.types = fmt::format("{} x {}", format_of(c.problem.a.type).name, format_of(c.problem.b.type).name);
    if (std::ranges::find(all, bits) == all.end()) all.push_back(bits);
  }
  return all;
}

}  // namespace tilefuzz
