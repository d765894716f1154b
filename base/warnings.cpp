#include "base/warnings.h"

#include <fmt/format.h>

#include <atomic>

namespace tilefuzz {
namespace {

std::atomic<int> warnings_fd = -1;

}  // namespace

void warn(std::string_view line) {
  if (warnings_fd >= 0) {
    dprintf(warnings_fd, "%.*s\n", static_cast<int>(line.size()), line.data());
  } else {
    fmt::print(stderr, "tilefuzz: {}\n", line);
  }
}

void send_warnings_to(int fd) { warnings_fd = fd; }

}  // namespace tilefuzz
