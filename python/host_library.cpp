// The executor as a library, for the Python package to host.
#include <cstdio>

#include "harness/executor/host_main.h"

extern "C" __attribute__((visibility("default"))) int tilefuzz_host(const tf_target* target, int count,
                                                                    char** arguments) {
  try {
    return tilefuzz::run_host([target] { return target; }, {arguments, arguments + count});
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}
