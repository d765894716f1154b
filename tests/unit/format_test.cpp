// tests/cli/test_formats.py compares every code with ml_dtypes.
#include "reference/problem/format.h"

#include "base/random.h"
#include "tests/unit/catch.h"

namespace tilefuzz {

TEST_CASE("formats have the extremes in OCP's FP8 and Microscaling specifications") {
  struct Row {
    Type type;
    uint32_t largest_code;
    double largest;
    double smallest;
  };
  for (const Row& row :
       {Row{Type::e4m3, 0x7e, 448, 0x1p-9}, Row{Type::e5m2, 0x7b, 57344, 0x1p-16}, Row{Type::e2m3, 0x1f, 7.5, 0.125},
        Row{Type::e3m2, 0x1f, 28, 0.0625}, Row{Type::e2m1, 0x7, 6, 0.5}}) {
    const Format& format = format_of(row.type);
    CAPTURE(format.name);
    CHECK(format.max == row.largest);
    CHECK(decode(format, row.largest_code) == row.largest);
    CHECK(decode(format, 1) == row.smallest);
  }
  CHECK(decode(format_of(Type::e8m0), 0) == 0x1p-127);
  CHECK(std::isnan(decode(format_of(Type::e8m0), 0xff)));
}

TEST_CASE("tf32 is the top 19 bits of an f32") {
  CHECK(encode(format_of(Type::tf32), 1 + 0x1p-10) == 0x3f802000);
  CHECK(encode(format_of(Type::tf32), 1 + 0x1p-11) == 0x3f800000);
  CHECK(decode(format_of(Type::tf32), 0xbf803fff) == -1 - 0x1p-10);
}

TEST_CASE("minus zero is never encoded in FNUZ, where its code is NaN") {
  for (const Type type : {Type::e4m3fnuz, Type::e5m2fnuz}) {
    CHECK(encode(format_of(type), -0.0) == 0);
    CHECK(encode(format_of(type), -1e-30) == 0);
  }
}

TEST_CASE("narrow codes pack densely, lowest bits first") {
  std::array<std::byte, 3> bytes{};
  for (const uint32_t i : {3U, 0U, 2U, 1U}) store_code(bytes.data(), i, 6, 0x21 + i);
  CHECK(bytes == std::array{std::byte{0xa1}, std::byte{0x38}, std::byte{0x92}});
  CHECK(load_code(bytes.data(), 2, 6) == 0x23);
  CHECK(load_code(bytes.data(), 1, 4) == 0xa);
}

TEST_CASE("the random numbers are SplitMix64's") {
  // The sequence for this seed in Rosetta Code's "Pseudo-random numbers/Splitmix64".
  Random random(1234567);
  CHECK(random.next() == 6457827717110365317U);
  CHECK(random.next() == 3203168211198807973U);
  CHECK(random.next() == 9817491932198370423U);
}

}  // namespace tilefuzz
