// Instructions that have a short way for the whole warp, against the long way; and packed integers.
#include <fmt/format.h>

#include "base/random.h"
#include "tests/unit/small_ptx.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

// What the lines leave in %r2, given each word in %r1.
std::vector<uint32_t> results_of(const std::string& lines, const std::vector<uint32_t>& words) {
  const std::string body =
      fmt::format("{{ .reg .b16 h, g; ld.global.b32 %r1, [%own]; {}; st.global.b32 [%own], %r2; }}", lines);
  return run_ptx(body, words, {.threads = static_cast<uint32_t>(words.size())});
}

}  // namespace

TEST_CASE("a plain conversion to 16 bits rounds as one with modifiers does") {
  Random random(1);
  std::vector<uint32_t> words{0, 1, 0x7f800000, 0x7fc00001, 0x7f7fffff, 0x477ff000, 0x33000000, 0x3f808000, 0x3f818000};
  while (words.size() < 1024) words.push_back(random.next() & (random.one_in(2) ? 0x7fffffff : 0x7ffff000));
  for (const char* type : {"f16", "bf16"}) {
    // The words are not negative, so relu changes nothing.
    const auto convert = [&](const char* modifier) {
      return results_of(
          fmt::format("cvt.rn{0}.{1}.f32 h, %r1; cvt.rn{0}.{1}x2.f32 %r3, %r1, 0f3f800000; cvt.u32.u16 %r2, "
                      "h; xor.b32 %r2, %r2, %r3",
                      modifier, type),
          words);
    };
    CHECK(convert("") == convert(".relu"));
  }
}

TEST_CASE("packed integers work on each half") {
  const std::vector<uint32_t> word{0xfffe0003};
  CHECK(results_of("max.u16x2 %r2, %r1, 0x00010004", word)[0] == 0xfffe0004);
  CHECK(results_of("max.s16x2 %r2, %r1, 0x00010002", word)[0] == 0x00010003);
  CHECK(results_of("min.relu.s16x2 %r2, %r1, 0x00010002", word)[0] == 0x00000002);
  CHECK(results_of("add.u16x2 %r2, %r1, 0x0003ffff", word)[0] == 0x00010002);
}

// Triton 3.9 takes a tensor descriptor's address so.
TEST_CASE("a parameter's address may pass through 32 bits") {
  CHECK(results_of("mov.b32 %r3, argument; cvt.u64.u32 %rd1, %r3; cvta.param.u64 %rd1, %rd1; ld.b32 %r2, [%rd1]",
                   {0})[0] == static_cast<uint32_t>(emulated_data_address()));
}

TEST_CASE("the lanes of one access may reach different kinds of memory") {
  const std::vector<uint32_t> seen =
      results_of(R"(st.shared.b32 [%mine], 7; cvt.u64.u32 %rd1, %mine; cvta.shared.u64 %rd1, %rd1;
    selp.b64 %rd1, %rd1, %own, %p0; ld.b32 %r2, [%rd1])",
                 {1, 2, 3});
  CHECK(seen == std::vector<uint32_t>{7, 2, 3});
}

}  // namespace tilefuzz
