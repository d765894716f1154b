#include "fuzz/search/generator.h"

#include <nlohmann/json.hpp>

#include "fuzz/search/relations.h"
#include "harness/space/case_file.h"
#include "tests/unit/support.h"

namespace tilefuzz {

TEST_CASE("every drawn case is legal, and survives its choices and its file") {
  for (const auto& [name, arch] : std::initializer_list<std::pair<const char*, const char*>>{{"mfma", "gfx942"},
                                                                                             {"mfma", "gfx950"},
                                                                                             {"mma", "sm_80"},
                                                                                             {"mma", "sm_90a"},
                                                                                             {"cublaslt", "sm_90a"},
                                                                                             {"cublaslt", "sm_100a"}}) {
    const Space space = builtin_space(name, arch);
    const Generator generator(space, {.target = name}, {}, false);
    int drawn = 0;
    for (uint64_t seed = 0; seed < 400; ++seed) {
      CAPTURE(name, arch, seed);
      Random random(seed);
      const std::optional<Case> c = generator.decode(generator.random_choices(random));
      if (!c) continue;
      ++drawn;
      REQUIRE(space.why_illegal(space.point_of(*c)).empty());
      REQUIRE(generator.decode(generator.encode(*c)) == c);
      REQUIRE(CaseFile(to_json(*c), "x.json").read(space) == *c);
    }
    CHECK(drawn > 390);
  }
}

TEST_CASE("a sweep keeps its build key") {
  const Space space = builtin_space("mfma", "gfx950");
  const Generator generator(space, {}, {}, true);
  const Case key = case_with(space, {{"a_type", "i8"}, {"d_type", "i32"}, {"m_repeat", 3}});
  Random random(1);
  for (int i = 0; i < 100; ++i) {
    const Case c = generator.decode(generator.random_choices(random), &key).value_or(Case{});
    REQUIRE(space.build_key_at(space.point_of(c)) == space.build_key_at(space.point_of(key)));
  }
}

TEST_CASE("the generator reaches every relation, and steps outside a checked rule now and then") {
  const Space space = builtin_space("mfma", "gfx950");
  const Generator generator(space, {}, {}, true);
  const Rule& checked = *std::ranges::find(space.rules(), true, &Rule::checked);
  std::set<std::string> missing(all_relations().begin(), all_relations().end());
  int outside = 0;
  Random random(1);
  for (int i = 0; i < 10'000; ++i) {
    const std::optional<Case> c = generator.decode(generator.random_choices(random));
    if (!c) continue;
    for (const std::string& relation : relations_of(*c, space)) missing.erase(relation);
    outside += space.holds(checked, space.point_of(*c)) ? 0 : 1;
  }
  CAPTURE(missing);
  CHECK(missing.empty());
  CHECK((outside > 100 && outside < 1000));
}

TEST_CASE("even shapes favour no size") {
  const Space space = builtin_space("mma", "sm_90a");
  const Generator generator(space, {}, {{"shapes", "even"}, {"m", "1..256"}, {"n", "1..256"}, {"k", "1..256"}}, false);
  std::array<int, 8> counts{};
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const Problem p = generator.decode(generator.random_choices(random)).value_or(Case{}).problem;
    for (const int64_t size : {p.m, p.n, p.k}) ++counts.at((size - 1) / 32);
  }
  CHECK((std::ranges::min(counts) > 310 && std::ranges::max(counts) < 440));
  CHECK_THROWS_WITH(Generator(space, {}, {{"shapes", "odd"}}, false), CONTAINS("related to the tile, or even"));
}

TEST_CASE("integer sums are often long enough to outgrow f32, and huge operands are rarer on a GPU") {
  const Space space = builtin_space("mma", "sm_90a");
  const auto count_of = [&](const Pins& pins, bool emulated, const auto& holds) {
    const Generator generator(space, {}, pins, emulated);
    Random random(1);
    int count = 0;
    for (int i = 0; i < 4000; ++i)
      count += holds(generator.decode(generator.random_choices(random)).value_or(Case{})) ? 1 : 0;
    return count;
  };
  const auto is_long = [](const Case& c) { return c.problem.k > 1400; };
  CHECK(count_of({{"d_type", "i32"}}, true, is_long) > 400);
  CHECK(count_of({{"d_type", "f32"}}, true, is_long) < 200);

  const auto has_huge_stride = [](const Case& c) {
    return std::ranges::any_of(footprints_of(c.problem), [](const Footprint& x) { return x.span_bytes() > 0x1p31; });
  };
  CHECK(count_of({}, true, has_huge_stride) > 15);
  CHECK(count_of({}, false, has_huge_stride) < 10);
}

TEST_CASE("pins hold, and spread over their range") {
  const Space space = builtin_space("mfma", "gfx950");
  const Generator generator(space, {},
                            {{"m", "300..315"}, {"d_type", "i32"}, {"k", "7,9"}, {"encoding", "bounded-normal"}}, true);
  std::set<int64_t> rows;
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    const Case c = generator.decode(generator.random_choices(random)).value_or(Case{});
    REQUIRE((c.problem.d.type == Type::i32 && (c.problem.k == 7 || c.problem.k == 9) &&
             c.inputs.encoding == Encoding::bounded_normal));
    rows.insert(c.problem.m);
  }
  CHECK((rows.size() == 16 && *rows.begin() == 300 && *rows.rbegin() == 315));
  CHECK_THROWS_WITH(Generator(space, {}, {{"a_type", "e4m3fnuz"}}, true), CONTAINS("fp8 is FNUZ on gfx942"));
  CHECK_THROWS_WITH(Generator(space, {}, {{"stages", "2,4"}}, true), CONTAINS("mfma takes 1, 2 or 3"));
  CHECK_THROWS_WITH(Generator(space, {}, {{"m", "1000000"}, {"n", "1000000"}}, true), CONTAINS("size limits"));
}

}  // namespace tilefuzz
