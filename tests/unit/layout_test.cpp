#include "reports/layout.h"

#include "tests/unit/catch.h"

#include <algorithm>

namespace tilefuzz {

TEST_CASE("wrapped lines keep their spaces") {
  std::string text = wrapped(std::vector<std::string>(20, "d_layout=col"), " or ");
  REQUIRE(std::ranges::count(text, '\n') > 1);
  std::ranges::replace(text, '\n', ' ');
  std::string unwrapped = "d_layout=col";
  for (int i = 1; i < 20; ++i) unwrapped += " or d_layout=col";
  CHECK(text == unwrapped);
}

}  // namespace tilefuzz
