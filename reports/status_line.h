// The line that shows the progress of a campaign, or of shrinking.
#pragma once

#include <cstdio>
#include <string>

namespace tilefuzz {

// A line that is rewritten in place on a terminal; in a log, a plain line now and then.
class StatusLine {
 public:
  explicit StatusLine(FILE* stream);
  ~StatusLine() { clear(); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void show(const std::string& line, double seconds);
  // Before anything else is printed.
  void clear();

 private:
  FILE* stream_;
  bool is_terminal_;
  bool is_shown_ = false;
  double last_logged_ = 0;
};

}  // namespace tilefuzz
