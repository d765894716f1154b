// Results as text, rendered from what summary.json and case files store.
#pragma once

#include <string>

#include "harness/space/case_file.h"

namespace tilefuzz {

// "mfma on emu:gfx950 (emulated)", from a target's entry.
std::string render_subject(const Json& target);

// One line, without its newline.
std::string render_progress(const Json& target, double seconds, int64_t findings, bool shrinking);

// `c` is the JSON of the finding's case file, which lies at `path`.
std::string render_finding(const Json& finding, const Json& c, const std::string& path);

// The same, for one of the summary in `out`.
std::string render_stored_finding(const Json& finding, const fs::path& out);

// A known finding's id and title.
std::string render_known(const Json& entry);

// A sentence for each thing that a run was asked to check, and did not.
std::vector<std::string> gaps_in(const Json& summary);

// "2 findings in 800 cases and 6.1 s".
std::string render_headline(const Json& summary);

std::string render_summary(const Json& summary);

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

// A string with no quotes, or anything else as JSON.
std::string plain(const Json& value);

// Quoted for a shell.
std::string for_shell(const std::string& word);
std::string replay_command_for(const std::string& path);

}  // namespace tilefuzz
