// The bugs here are predicates, after those in public bug reports.
#include "fuzz/triage/shrinker.h"

#include "fuzz/search/generator.h"
#include "fuzz/triage/signature.h"
#include "tests/unit/support.h"

namespace tilefuzz {

TEST_CASE("wherever a bug is met, it shrinks to one signature") {
  struct Bug {
    const char* fails_where;
    const char* title;
    const char* shrunk;
  };
  const Space space = builtin_space("mfma", "gfx942");
  const Generator generator(space, {}, {}, true);
  for (const Bug& bug :
       {Bug{"k % tile_k != 0", "k % tile_k != 0", "m == 1 and n == 1 and k == 1 and tile_m == 16"},
        Bug{"m_repeat == 3 and atom == 32x32", "atom == 32x32 and m_repeat == 3", "waves_m * waves_n * n_repeat == 1"},
        Bug{"stages == 1 and k > tile_k", "stages == 1 and k > tile_k", "k == 17"},
        Bug{"split_k > 1 and batch > 1 and bias != none", "split_k > 1, bias != none and batch > 1",
            "split_k == 2 and batch == 2"},
        Bug{"d_type == i32 and a_pad > 0", "a_type == i8, d_type == i32 and a_pad > 0", "a_pad == 1"}}) {
    const Expression fails = space.compile(bug.fails_where);
    const Oracle oracle{.fails = [&](const Case& c, int) {
      REQUIRE(space.why_illegal(space.point_of(c)).empty());
      return fails.holds(space.point_of(c)) ? std::optional(c) : std::nullopt;
    }};
    Random random(1);
    std::set<std::string> ids;
    for (int found = 0; found < 6;) {
      std::optional<Case> c = generator.decode(generator.random_choices(random));
      if (!c || !fails.holds(space.point_of(*c))) continue;
      ++found;
      CAPTURE(bug.fails_where, found);
      const Case original = *c;
      shrink(space, *c, oracle);
      CHECK(space.compile(bug.shrunk).holds(space.point_of(*c)));

      const Signature signature{.target = "mfma", .conditions = find_conditions(space, *c, oracle)};
      CHECK(signature.title() == std::string("mismatch in mfma where ") + bug.title);
      ids.insert(signature.id());
      for (const Condition& condition : signature.conditions) {
        CHECK(meets(space, original, condition));
        CHECK_FALSE(fails.holds(space.point_of(without(space, original, condition).value_or(original))));
      }
    }
    CHECK(ids.size() == 1);
  }
}

}  // namespace tilefuzz
