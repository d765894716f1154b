#include "cli/interrupt.h"

#include <csignal>

namespace tilefuzz {
namespace {

volatile std::sig_atomic_t signalled = 0;

}  // namespace

bool interrupted() {
  [[maybe_unused]] static const bool kInstalled = [] {
    struct sigaction action{};
    action.sa_handler = [](int) { signalled = 1; };
    action.sa_flags = SA_RESTART;
    // `timeout` and schedulers may send SIGTERM twice at once, so only Ctrl-C ends the process the second time.
    sigaction(SIGTERM, &action, nullptr);
    action.sa_flags |= SA_RESETHAND;
    return sigaction(SIGINT, &action, nullptr) == 0;
  }();
  return signalled != 0;
}

}  // namespace tilefuzz
