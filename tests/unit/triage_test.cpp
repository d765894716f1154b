// Triage with no kernel: each bug is a predicate, whose truth is known.
#include <fmt/format.h>

#include "fuzz/search/generator.h"
#include "fuzz/triage/extent.h"
#include "fuzz/triage/isolate.h"
#include "fuzz/triage/pace.h"
#include "fuzz/triage/signature.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

Probe failing_where(const Space& space, const std::string& predicate, const std::string& refuses = "0") {
  return {.ask = [&space, fails = space.compile(predicate), is_refused = space.compile(refuses)](const Case& c) {
    const Point point = space.point_of(c);
    if (!space.why_illegal(point).empty()) FAIL("triage tried an illegal case: " << space.why_illegal(point));
    if (is_refused.holds(point)) return Answer::no_verdict;
    return fails.holds(point) ? Answer::same : Answer::passed;
  }};
}

std::vector<Case> draw_cases(const Space& space, size_t count, uint64_t seed) {
  const Generator generator(space, {}, {}, true);
  Random random(seed);
  std::vector<Case> cases;
  while (cases.size() < count) {
    if (std::optional<Case> c = generator.decode(generator.random_choices(random))) cases.push_back(std::move(*c));
  }
  return cases;
}

// As a campaign does: each failure that no bug covers yet is triaged.
std::list<Bug> find_bugs(const Space& space, std::span<const Case> cases, const Probe& probe) {
  constexpr size_t kMost = 4;
  Isolator isolator(space, {});
  for (const Case& c : cases) {
    if (isolator.bugs().size() < kMost && probe.ask(c) == Answer::same && isolator.find(c) == nullptr)
      isolator.add(c, probe);
  }
  return std::move(isolator.bugs());
}

std::string title_of(const Bug& bug) {
  return Signature{.target = "it", .conditions = telling_conditions(bug.headline.conditions)}.title(
      bug.headline.is_sharp);
}

Space model_space() {
  const Declaration model{.name = "model",
                          .archs = {"cpu"},
                          .choices = {{"tile_m", "16,32,64"},
                                      {"tile_n", "16,32,64"},
                                      {"tile_k", "16,32,64"},
                                      {"stages", "1,2,3,4"},
                                      {"a_type", "f16,bf16"},
                                      {"d_type", "f32"},
                                      {"a_layout", "row,col"},
                                      {"b_pad", "0..16"},
                                      {"batch", "1..4"}}};
  return {model, "cpu"};
}

std::string plant_one(Random& random) {
  const std::string axis = random.pick(std::vector<std::string>{"m", "n", "k"});
  const int64_t modulus = random.pick(std::vector<int64_t>{2, 3, 4, 8, 16, 32, 48, 64});
  switch (random.below(9)) {
    case 0: return fmt::format("{} > {}", axis, random.between(2, 200));
    case 1: return fmt::format("{} <= {}", axis, random.between(2, 40));
    case 2: return fmt::format("{} % {} != 0", axis, modulus);
    case 3: return fmt::format("{} % {} == {}", axis, modulus, random.below(std::min<int64_t>(modulus, 4)));
    case 4: return fmt::format("{0} % tile_{0} != 0", axis);
    case 5: return fmt::format("{} == {}", axis, random.pick(std::vector<int64_t>{1, 2, 16, 17, 32, 33, 64}));
    case 6: return fmt::format("({0} + tile_{0} - 1) / tile_{0} > {1}", axis, random.between(1, 4));
    case 7: return fmt::format("stages == {}", random.between(1, 4));
    default:
      return random.pick(
          std::vector<std::string>{"tile_m == 64", "tile_k > 16", "batch > 1", "a_layout == 'col'", "b_pad > 0"});
  }
}

// One that some of the cases meet, and some do not.
std::string plant(const Space& space, std::span<const Case> cases, Random& random) {
  while (true) {
    std::string predicate = plant_one(random);
    if (random.one_in(2)) predicate += " and " + plant_one(random);
    const Expression holds = space.compile(predicate);
    const auto count = std::ranges::count_if(cases, [&](const Case& c) { return holds.holds(space.point_of(c)); });
    if (count >= 3 && count < std::ssize(cases)) return predicate;
  }
}

TEST_CASE("planted conditions are recovered, as one finding that hides no other") {
  constexpr int kPlanted = 200;
  const Space space = model_space();
  const std::vector<Case> searched = draw_cases(space, 1000, 1);
  const std::vector<Case> fresh = draw_cases(space, 1000, 2);
  Random random(3);
  int recovered = 0;
  for (int round = 0; round < kPlanted; ++round) {
    const std::string planted = plant(space, searched, random);
    const Probe probe = failing_where(space, planted);
    const std::list<Bug> bugs = find_bugs(space, searched, probe);
    std::string printed = "1";
    for (const std::string& condition : bugs.front().headline.conditions) printed += " and " + condition;
    const Probe as_printed = failing_where(space, printed);
    const bool agrees = std::ranges::all_of(fresh, [&](const Case& c) { return probe.ask(c) == as_printed.ask(c); });
    if (agrees && bugs.size() == 1) {
      ++recovered;
    } else {
      WARN(fmt::format("planted: {}; {} found, and the first is: {}", planted, bugs.size(), printed));
    }

    const std::string second = fmt::format("{} and not ({})", plant(space, fresh, random), planted);
    const Probe second_probe = failing_where(space, second);
    std::vector<Extent> known;
    for (const Bug& bug : bugs) known.emplace_back(space, bug.measured(space));
    const auto fails = [&](const Case& c) { return second_probe.ask(c) == Answer::same; };
    const auto is_news = [&](const Case& c) {
      return fails(c) && std::ranges::none_of(known, [&](const Extent& each) { return each.covers(c); });
    };
    CAPTURE(second);
    CHECK(std::ranges::any_of(fresh, is_news) == std::ranges::any_of(fresh, fails));
  }
  CHECK(recovered >= kPlanted * 95 / 100);
}

TEST_CASE("two bugs with nothing in common are two findings") {
  const Space space = model_space();
  std::set<std::string> titles;
  for (const Bug& bug :
       find_bugs(space, draw_cases(space, 300, 4), failing_where(space, "stages == 3 or a_layout == 'col' and k > 40")))
    titles.insert(title_of(bug));
  CHECK(titles ==
        std::set<std::string>{"mismatch in it where stages == 3", "mismatch in it where a_layout == col and k > 40"});
}

// As where a ReLU is left out: exact inputs keep its argument positive.
TEST_CASE("a trigger that adds only the exact encoding is measured, and is not in the title") {
  const Space space = model_space();
  const Probe any = failing_where(space, "a_layout == 'col' and stages > 1");
  const Probe exact = failing_where(space, "a_layout == 'col' and stages > 2");
  const Probe probe{.ask = [&](const Case& c) { return (c.inputs.encoding == Encoding::exact ? exact : any).ask(c); }};
  std::vector<Case> cases = draw_cases(space, 300, 4);
  std::ranges::stable_partition(cases, [&](const Case& c) { return exact.ask(c) == Answer::passed; });
  const std::list<Bug> bugs = find_bugs(space, cases, probe);
  REQUIRE(bugs.size() == 1);
  CHECK(bugs.front().triggers.size() == 2);
  CHECK(bugs.front().distinct_triggers().size() == 1);
  CHECK(title_of(bugs.front()) == "mismatch in it, in some cases where stages > 1 and a_layout == col");
}

TEST_CASE("a target is slow where shapes cost compiles, and not where only configs do") {
  using namespace std::chrono_literals;
  Pace configs;
  Pace shapes;
  for (int i = 0; i < 100; ++i) {
    configs.record(std::to_string(i / 2), i % 2 == 0 ? 3000ms : 5ms);
    shapes.record("one", i % 2 == 0 && i < 40 ? 3000ms : 5ms);
  }
  CHECK(!configs.is_slow());
  CHECK(shapes.is_slow());
}

TEST_CASE("a refusal says nothing of where a bug ends") {
  const Space space = model_space();
  const std::list<Bug> bugs =
      find_bugs(space, draw_cases(space, 300, 5), failing_where(space, "stages == 2", "n % 16 != 0"));
  REQUIRE(bugs.size() == 1);
  CHECK(title_of(bugs.front()) == "mismatch in it where stages == 2");
}

// As where a library picks one of many kernels, and some of them have the bug.
TEST_CASE("scattered failures are one finding, with only the conditions that they all need") {
  const Space space = model_space();
  const std::vector<Case> cases = draw_cases(space, 300, 6);
  const std::string scattered = "(m * m / 9 + n * n / 7 + k / 3 + stages * stages + tile_n / 16) % 7 < 4";
  for (const std::string needs : {"a_layout == 'col'", "(b_pad > 0 or batch > 1)"}) {
    const std::list<Bug> bugs = find_bugs(space, cases, failing_where(space, needs + " and " + scattered));
    REQUIRE(bugs.size() == 1);
    CHECK(!bugs.front().headline.is_sharp);
    const Probe as_needed = failing_where(space, needs);
    const Extent extent(space, bugs.front().measured(space));
    for (const Case& c : cases) CHECK(extent.covers(c) == (as_needed.ask(c) == Answer::same));
  }
}

// After the bugs in public reports.
TEST_CASE("wherever a bug is met, it shrinks to one title") {
  struct Planted {
    const char* fails_where;
    const char* title;
    const char* shrunk;
  };
  const Space space = builtin_space("mfma", "gfx942");
  const std::vector<Case> cases = draw_cases(space, 2000, 1);
  for (const Planted& planted :
       {Planted{"k % tile_k != 0", "k % tile_k != 0", "m == 1 and n == 1 and k == 1 and tile_m == 16"},
        Planted{"m_repeat == 3 and atom == 32x32", "atom == 32x32 and m_repeat == 3",
                "waves_m * waves_n * n_repeat == 1"},
        Planted{"stages == 1 and k > tile_k", "stages == 1 and k > tile_k", "k == 17"},
        Planted{"split_k > 1 and batch > 1 and bias != none", "split_k > 1, bias != none and batch > 1",
                "split_k == 2 and batch == 2"},
        Planted{"d_type == i32 and a_pad > 0", "d_type == i32 and a_pad > 0", "a_pad == 1"}}) {
    const Probe probe = failing_where(space, planted.fails_where);
    int found = 0;
    for (const Case& c : cases) {
      if (found == 6 || probe.ask(c) != Answer::same) continue;
      ++found;
      CAPTURE(planted.fails_where, found);
      const std::list<Bug> bugs = find_bugs(space, {&c, 1}, probe);
      REQUIRE(bugs.size() == 1);
      CHECK(space.compile(planted.shrunk).holds(space.point_of(bugs.front().shrunk)));
      CHECK(title_of(bugs.front()) == std::string("mismatch in it where ") + planted.title);
    }
    CHECK(found == 6);
  }
}

}  // namespace
}  // namespace tilefuzz
