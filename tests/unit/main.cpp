#define CATCH_CONFIG_RUNNER
#include "tests/unit/catch.h"

#include "harness/compile/toolchain.h"

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  // NVRTC runs in a second copy of whatever program asked for it.
  if (argc > 2 && std::string_view(argv[1]) == "__nvrtc") return tilefuzz::run_nvrtc({argv + 2, argv + argc});
  return Catch::Session().run(argc, argv);
}
