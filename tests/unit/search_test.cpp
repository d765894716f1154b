// The choice of configs, with no kernel: what each config shows is a predicate.
#include "fuzz/search/config_search.h"
#include "fuzz/search/mutator.h"
#include "fuzz/search/pairwise.h"
#include "fuzz/triage/sorter.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

Space toy_space(bool shares_compiles = false) {
  Declaration toy{.name = "toy",
                  .kind = TargetKind::host_code,
                  .archs = {"sm_90a"},
                  .choices = {{"kernel", "plain,plain,plain,plain,plain,plain,plain,odd"},
                              {"tile_m", "16,32,64,128"},
                              {"tile_n", "16,32,64,128"},
                              {"warps", "1,2,4,8"},
                              {"stages", "1,2,3,4"},
                              {"tile_k", "16,24,32,64"},
                              {"split_k", "1,2,3,4"}},
                  .rules = {{"tile_k % 16 == 0", "a tile holds whole instructions", true}}};
  if (shares_compiles) {
    toy.family_keys = {"tile_m", "tile_n"};
    toy.config_names = {"run"};
  }
  return {toy, "sm_90a"};
}

Result ran(std::vector<uint32_t> features) { return {.reached = {.features = std::move(features)}}; }

// The share of the configs after the first hundred that meet `counted`.
double share_drawn(const std::string& counted, const std::function<Result(const Space&, const Case&)>& run) {
  constexpr int kWarmUp = 100;
  constexpr int kCounted = 600;
  const Space space = toy_space();
  const Generator generator(space, {}, {}, true);
  const Expression condition = space.compile(counted);
  ConfigSearch search(generator, space, 1, 0);
  int count = 0;
  for (int i = 0; i < kWarmUp + kCounted; ++i) {
    const Case c = generator.decode(search.next()).value_or(Case{});
    REQUIRE(space.why_illegal(space.point_of(c)).empty());
    Visit visit;
    visit.add(run(space, c), false);
    search.learn(c, visit);
    count += i >= kWarmUp && condition.holds(space.point_of(c)) ? 1 : 0;
  }
  return static_cast<double>(count) / kCounted;
}

Result passes(const Space& /*space*/, const Case& /*c*/) { return {}; }

}  // namespace

TEST_CASE("a rare value is drawn more often than its weight says") {
  CHECK(share_drawn("kernel == odd", passes) > 0.25);
}

TEST_CASE("a pair of values that is refused is seldom drawn again") {
  const std::string pair = "warps == 8 and tile_m == 16";
  const auto refuses = [&](const Space& space, const Case& c) {
    return Result{.status = space.compile(pair).holds(space.point_of(c)) ? Status::refused : Status::passed};
  };
  CHECK(share_drawn(pair, refuses) < share_drawn(pair, passes) / 4);
}

TEST_CASE("a checked rule is broken for as long as the target takes such configs") {
  const std::string broken = "tile_k == 24";
  const auto refuses = [&](const Space& space, const Case& c) {
    return Result{.status = space.compile(broken).holds(space.point_of(c)) ? Status::refused : Status::passed};
  };
  CHECK(share_drawn(broken, passes) > 0.1);
  CHECK(share_drawn(broken, refuses) < 0.01);
}

TEST_CASE("of many workers, few begin with a config that breaks a rule") {
  const Space space = toy_space();
  const Generator generator(space, {}, {}, true);
  const Expression is_broken = space.compile("tile_k == 24");
  int broken = 0;
  for (uint32_t worker = 0; worker < 64; ++worker) {
    const Case first = generator.decode(ConfigSearch(generator, space, worker, worker).next()).value_or(Case{});
    broken += is_broken.holds(space.point_of(first)) ? 1 : 0;
  }
  CHECK(broken < 16);
}

TEST_CASE("a config that breaks a checked rule gets a whole sweep") {
  const Space space = toy_space();
  const Generator generator(space, {}, {}, true);
  Random random(1);
  const Case key = generator.draw_breaking_a_config_rule(random).value_or(Case{});
  REQUIRE(space.compile("tile_k == 24").holds(space.point_of(key)));
  const auto family = [&] { return Mutator::Family{generator.encode(key)}; };
  Mutator mutator(generator, 1, {.growth = 0, .most = 1}, {}, family, [](std::span<const Case>) {});
  CHECK(mutator.next(std::nullopt).cases(generator).size() == Sweep::kProblems);
}

TEST_CASE("the largest tile is drawn more often than its three sides' weights say") {
  const Space space = toy_space();
  const Generator generator(space, {}, {}, true);
  const Expression is_largest = space.compile("tile_m == 128 and tile_n == 128 and tile_k == 64");
  Random random(1);
  int largest = 0;
  for (int i = 0; i < 1000; ++i) {
    const Case c = generator.decode(generator.random_choices(random)).value_or(Case{});
    largest += is_largest.holds(space.point_of(c)) ? 1 : 0;
  }
  CHECK((largest > 60 && largest < 140));
}

TEST_CASE("configs gather where each runs new code") {
  const std::string corner = "warps == 4 and stages == 3";
  uint32_t next_feature = 0;
  const auto has_more = [&](const Space& space, const Case& c) {
    return space.compile(corner).holds(space.point_of(c)) ? ran({0, ++next_feature, ++next_feature}) : ran({0});
  };
  CHECK(share_drawn(corner, has_more) > 1.25 * share_drawn(corner, passes));
}

TEST_CASE("a config is left once its cases run nothing that is rare among them") {
  Visit visit;
  for (const Result& result : {ran({1, 2}), ran({1, 2}), ran({1, 3})}) visit.add(result, false);
  CHECK(visit.end_sweep());
  visit.add(ran({1, 2}), false);
  CHECK_FALSE(visit.end_sweep());

  Visit on_a_gpu;
  on_a_gpu.add({}, false);
  CHECK(on_a_gpu.end_sweep());
}

TEST_CASE("a family agrees in its keys, and the families are the same for any count of workers") {
  const Space space = toy_space(true);
  const Generator generator(space, {}, {}, true);
  PairwiseKeys alone(generator, space, 5, 0, 1);
  std::array two{PairwiseKeys(generator, space, 5, 0, 2), PairwiseKeys(generator, space, 5, 1, 2)};
  for (size_t place = 0; place < 6; ++place) {
    const std::vector<Choices> family = alone.next();
    CHECK(family == two[place % 2].next());
    std::set<std::string> configs;
    std::set<std::pair<Value, Value>> tiles;
    for (const Choices& member : family) {
      const Point point = space.point_of(generator.decode(member).value_or(Case{}));
      configs.insert(space.build_key_at(point));
      tiles.emplace(point[space.index_of("tile_m")], point[space.index_of("tile_n")]);
    }
    CHECK(tiles.size() == 1);
    CHECK(configs.size() == PairwiseKeys::kLargestFamily);
  }
}

TEST_CASE("the first families have each value of their keys, whatever the seed") {
  const Space space = toy_space(true);
  const Generator generator(space, {}, {}, true);
  for (uint64_t seed = 0; seed < 10; ++seed) {
    PairwiseKeys keys(generator, space, seed, 0, 1);
    std::set<Value> rows;
    std::set<Value> columns;
    for (int family = 0; family < 5; ++family) {
      const Point point = space.point_of(generator.decode(keys.next().front()).value_or(Case{}));
      rows.insert(point[space.index_of("tile_m")]);
      columns.insert(point[space.index_of("tile_n")]);
    }
    CHECK(rows.size() == 4);
    CHECK(columns.size() == 4);
  }
}

TEST_CASE("failures are told apart by the keys that they need, for a compile a key") {
  const Space space = toy_space();
  const Expression fails = space.compile("stages > 2 or (warps == 8 and tile_n == 64)");
  std::set<std::string> compiled;
  const Probe probe{.ask = [&](const Case& c) {
    compiled.insert(space.build_key_at(space.point_of(c)));
    return fails.holds(space.point_of(c)) ? Answer::same : Answer::passed;
  }};
  Sorter sorter(space);
  sorter.add_later(case_with(space, {{"stages", 3}, {"tile_m", 64}, {"warps", 2}}));
  CHECK_FALSE(sorter.add(case_with(space, {{"stages", 4}, {"tile_n", 32}, {"split_k", 2}}), probe));
  CHECK(sorter.resembles_earlier(case_with(space, {{"stages", 3}, {"tile_n", 128}})));

  compiled.clear();
  CHECK(sorter.add(case_with(space, {{"warps", 8}, {"tile_n", 64}, {"tile_m", 128}, {"stages", 2}}), probe));
  CHECK(compiled.size() <= 4 + 2);
}

}  // namespace tilefuzz
