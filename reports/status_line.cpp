#include "reports/status_line.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <utility>

namespace tilefuzz {

StatusLine::StatusLine(FILE* stream) : stream_(stream) {
  const char* terminal = std::getenv("TERM");
  is_terminal_ = isatty(fileno(stream)) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void StatusLine::show(const std::string& line, double seconds) {
  constexpr double kLogEvery = 10;
  if (is_terminal_) {
    winsize size{};
    const bool knows_width = ioctl(fileno(stream_), TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
    fmt::print(stream_, "\r{}\x1b[K", line.substr(0, knows_width ? size.ws_col - 1 : line.size()));
    is_shown_ = true;
  } else if (seconds < last_logged_) {  // The next target has begun.
    last_logged_ = 0;
  } else if (seconds - last_logged_ >= kLogEvery) {
    fmt::print(stream_, "{}\n", line);
    last_logged_ = kLogEvery * std::floor(seconds / kLogEvery);
  }
  static_cast<void>(std::fflush(stream_));
}

void StatusLine::clear() {
  if (!std::exchange(is_shown_, false)) return;
  static_cast<void>(std::fputs("\r\x1b[K", stream_));
  static_cast<void>(std::fflush(stream_));
}

}  // namespace tilefuzz
