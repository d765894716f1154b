#include "reference/problem/epilogue.h"

#include "base/random.h"
#include "reference/problem/packing.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

Problem with_every_stage(Random& random) {
  return {.m = random.between(1, 5),
          .n = random.between(1, 5),
          .k = random.between(1, 80),
          .batch = random.between(1, 2),
          .a = {.type = Type::f16},
          .b = {.type = Type::f16},
          .d_scale = true,
          .c_mode = CMode::separate,
          .bias = random.one_in(2) ? Bias::row : Bias::col,
          .alpha = random.pick(std::array{1.0, -0.5, 3.0}),
          .beta = random.pick(std::array{0.0, 1.0, -2.0})};
}

}  // namespace

TEST_CASE("the stages give d_scale * (alpha * sum + beta * C + bias)") {
  const Problem p{
      .m = 2, .n = 2, .d_scale = true, .c_mode = CMode::separate, .bias = Bias::row, .alpha = 3, .beta = -2};
  Operands x(p);
  x[kC] = {1, 2, 3, 4};
  x[kBias] = {100, 200};
  x[kDScale] = {0.5};
  CHECK(apply_epilogue(epilogue_of(p), p, x, {10, 20, 30, 40}) == std::vector<double>{64, 78, 142, 156});
}

TEST_CASE("an output's elements come back as they were packed, and its padding is watched") {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem p = with_every_stage(random);
    p.d = {.type = random.pick(std::array{Type::f32, Type::bf16, Type::e4m3, Type::e2m1}),
           .layout = random.one_in(2) ? Layout::row : Layout::col,
           .pad = 2 * random.between(1, 3)};
    const TensorLayout layout = layout_of(kD, p);
    std::vector<double> values(p.outputs());
    for (double& value : values) value = static_cast<double>(random.between(-4, 4));
    std::vector<std::byte> bytes = pack_output(layout, values);
    REQUIRE(unpack_output(layout, bytes) == values);
    REQUIRE(pack_uniform_output(layout, 3) == pack_output(layout, std::vector(values.size(), 3.0)));
    REQUIRE_FALSE(changed_padding(layout, bytes));
    bytes.back() = std::byte{0};
    REQUIRE(changed_padding(layout, bytes) == bytes.size() - 1);
  }
}

}  // namespace tilefuzz
