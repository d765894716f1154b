#include "fuzz/campaign/fault_ration.h"
#include "fuzz/search/generator.h"
#include "harness/model/size_limits.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

constexpr int kMultiprocessors = 132;
constexpr double kGpuBytes = 80e9;

std::vector<Problem> draw_problems(const char* target, SizeClass size, const Pins& pins = {}) {
  const Space space = builtin_space(target, "sm_90a");
  const Generator generator(space, {}, pins, false, kGpuBytes);
  const SizeTurn turn{.size = size,
                      .seconds = 1,
                      .costs = {.per_case = 1e-4, .per_product = 2e-15, .per_element = 6e-12},
                      .multiprocessors = kMultiprocessors};
  std::vector<Problem> problems;
  Random random(1);
  for (int i = 0; i < 1500; ++i) {
    if (const std::optional<Case> c = generator.decode(generator.random_choices(random), nullptr, &turn)) {
      REQUIRE(space.why_illegal(space.point_of(*c)).empty());
      REQUIRE(check_size(*c).empty());
      problems.push_back(c->problem);
    }
  }
  return problems;
}

}  // namespace

TEST_CASE("a long axis takes every doubling and every residue") {
  const std::vector<Problem> problems = draw_problems("cublaslt", SizeClass::long_axis, {{"a_type", "f16"}});
  for (const auto axis : {&Problem::m, &Problem::n, &Problem::k}) {
    std::set<int> doublings;
    std::set<int64_t> residues;
    for (const Problem& p : problems) {
      if (p.*axis <= 256 || p.*axis >= 1 << 17) continue;
      doublings.insert(std::bit_width(static_cast<uint64_t>(p.*axis)));
      residues.insert(p.*axis % 16);
    }
    CHECK(doublings.size() == 9);
    CHECK(residues.size() == 16);
  }
}

TEST_CASE("large cases fall on both sides of a whole wave of tiles") {
  std::set<int64_t> counts;
  for (const Problem& p : draw_problems("cublaslt", SizeClass::large, {{"a_type", "f16"}}))
    counts.insert(count_tiles(p, 128, 128));
  for (const int64_t waves : {1, 2}) {
    for (const int64_t more : {-1, 0, 1}) CHECK(counts.contains(waves * kMultiprocessors + more));
  }
}

TEST_CASE("large cases have as many experts as real models") {
  CHECK(std::ranges::count_if(draw_problems("moe", SizeClass::large),
                              [](const Problem& p) { return p.experts.count >= 128; }) > 20);
}

TEST_CASE("each dense operand passes 2^31 elements") {
  const std::vector<Problem> problems = draw_problems("cublaslt", SizeClass::huge);
  const auto passes = [&](auto rows, auto cols) {
    return std::ranges::any_of(problems, [&](const Problem& p) { return p.*rows * p.*cols > int64_t{1} << 31; });
  };
  CHECK(passes(&Problem::m, &Problem::k));
  CHECK(passes(&Problem::k, &Problem::n));
  CHECK(passes(&Problem::m, &Problem::n));
}

TEST_CASE("a GPU's time is shared between the sizes, and a short campaign stays small") {
  SizeSchedule schedule({.api = DeviceSpec::Api::cuda, .arch = "sm_90a"}, 16, 1);
  CHECK_FALSE(schedule.next(true));
  std::map<SizeClass, double> seconds;
  double total = 0;
  while (total < 200) {
    const SizeTurn turn = schedule.next(true).value_or(SizeTurn{.size = SizeClass::small, .seconds = 0.002});
    schedule.spend(turn.size, turn.seconds);
    seconds[turn.size] += turn.seconds;
    total += turn.seconds;
  }
  CHECK((seconds[SizeClass::large] + seconds[SizeClass::huge]) / total > 1.0 / 3);
  CHECK(seconds[SizeClass::small] / total > 0.25);
  CHECK(seconds.size() == 5);
}

TEST_CASE("a neighbour has other inputs and sizes, and the same types and alignment") {
  const Space space = builtin_space("cublaslt", "sm_90a");
  const Generator generator(space, {}, {{"k", "1..200"}}, false);
  Random random(1);
  int moved = 0;
  for (int i = 0; i < 500; ++i) {
    const Case c = generator.decode(generator.random_choices(random)).value_or(case_with(space, {}));
    Case other = generator.draw_neighbour(c, random).value_or(Case{});
    REQUIRE((generator.meets_pins(other) && other.inputs.seed != c.inputs.seed));
    moved += other.problem == c.problem ? 0 : 1;
    for (const auto axis : {&Problem::m, &Problem::n, &Problem::k}) {
      REQUIRE((other.problem.*axis - c.problem.*axis) % 16 == 0);
      other.problem.*axis = c.problem.*axis;
    }
    REQUIRE(space.point_of(other) == space.point_of(c));
  }
  CHECK(moved > 250);
}

TEST_CASE("cases like those that faulted are rationed, and others are not") {
  const Space space = builtin_space("cublaslt", "sm_90a");
  const Generator generator(space, {}, {}, false);
  const auto would_fault = [](const Case& c) { return c.problem.a.type == Type::f16 && c.problem.alpha == 3; };
  Random random(1);
  const auto draw_cases = [&] {
    std::vector<Case> cases(3000);
    for (Case& c : cases) c = generator.decode(generator.random_choices(random)).value_or(case_with(space, {}));
    return cases;
  };
  for (const auto& [is_wary, faults_seen] : {std::pair{false, 50}, {true, 5}}) {
    const auto faults = std::make_unique<FaultRation::Faults>();
    FaultRation ration(space, *faults, is_wary);
    for (const Case& c : draw_cases()) {
      if (!would_fault(c)) ration.note_pass(c);
      if (would_fault(c) && std::cmp_less(faults->count.load(), faults_seen)) ration.note_fault(c, 10, 0.4);
    }
    std::vector<Case> cases = draw_cases();
    CHECK((ration.thin_out(cases, 20) > 0) == is_wary);

    cases = draw_cases();
    const int64_t faulting = std::ranges::count_if(cases, would_fault);
    CHECK(ration.thin_out(cases, 11) < 3 * faulting);
    CHECK(5 * std::ranges::count_if(cases, would_fault) < faulting);
  }
}

}  // namespace tilefuzz
