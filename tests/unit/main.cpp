#define CATCH_CONFIG_RUNNER
#include "tests/unit/catch.h"

#include <fmt/format.h>

#include "harness/compile/toolchain.h"

namespace {

int skipped_tests = 0;

}  // namespace

void tilefuzz::skip_test(const std::string& reason) {
  ++skipped_tests;
  fmt::print("SKIPPED: {}\n", reason);
  throw Catch::TestFailureException{};  // It unwinds the test case, and records no failure of its own.
}

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  // NVRTC runs in a second copy of whatever program asked for it.
  if (argc > 2 && std::string_view(argv[1]) == "__nvrtc") return tilefuzz::run_nvrtc({argv + 2, argv + argc});
  const int status = Catch::Session().run(argc, argv);
  if (skipped_tests > 0) fmt::print("Of the test cases counted as passed, {} could not run.\n", skipped_tests);
  return status;
}
