// The headers that stand in for ROCm's, run on the emulator.
#include <fmt/format.h>

#include "reference/problem/format.h"
#include "tests/unit/small_kernel.h"
#include "tests/unit/support.h"

namespace tilefuzz {

TEST_CASE("HIP's fp8 types convert as the reference's formats do") {
  const std::map<std::string, Type> types{
      {"e4m3", Type::e4m3}, {"e5m2", Type::e5m2}, {"e4m3_fnuz", Type::e4m3fnuz}, {"e5m2_fnuz", Type::e5m2fnuz}};
  for (const auto& [name, type] : types) {
    const std::string image = build(fmt::format(R"(
      #include <hip/hip_fp8.h>
      KERNEL void test(float* d) {{
        __hip_fp8_{0} x;
        x.__x = BLOCK;
        const float value = d[256 + BLOCK];
        d[BLOCK] = x;
        d[256 + BLOCK] = __hip_fp8_{0}(value);
      }})",
                                                name));
    const Format& format = format_of(type);
    // Each code's value, and then ties, values beside them, and values past the largest.
    for (const double factor : {1.0, 1.0625, 1.125, 1.07, 0.5}) {
      std::vector<uint32_t> data(512);
      const auto input = [&](uint32_t code) { return static_cast<float>(factor * decode(format, code)); };
      for (uint32_t code = 0; code < 256; ++code) data[256 + code] = std::bit_cast<uint32_t>(input(code));
      data = run(image, data, 256, 1);
      const auto is_at = [&](size_t index, double expected) {
        const auto seen = std::bit_cast<float>(data[index]);
        return std::isnan(expected) ? std::isnan(seen) : seen == expected;
      };
      for (uint32_t code = 0; code < 256; ++code) {
        CAPTURE(name, factor, code);
        const double clamped = std::clamp<double>(input(code), -format.max, format.max);
        REQUIRE(is_at(code, decode(format, code)));
        REQUIRE(is_at(256 + code, std::isnan(clamped) ? clamped : round_to(format, clamped)));
      }
    }
  }
}

TEST_CASE("HIP's atomics, bf16 and assert need no ROCm") {
  const std::string image = build(R"(
    #include <hip/hip_bf16.h>
    #include <cassert>
    KERNEL void test(unsigned* d) {
      assert(d[0] != 0);
      printf("%u", d[0]);
      d[5] = atomicExch(d, 7) + atomicCAS(d + 1, 2, 8) + atomicCAS(d + 2, 2, 9) + atomicMax(d + 3, 6);
      d[4] = __bfloat162float(__float2bfloat16(d[4]));
    })");
  CHECK(run(image, {1, 2, 3, 4, 259, 0}, 1, 1) == std::vector<uint32_t>{7, 8, 3, 6, 260, 10});
  CHECK(stop_of(image).reason == emu::Stop::Reason::trap);
}

}  // namespace tilefuzz
