// A finding, and the file that keeps it.
#pragma once

#include <string>
#include <vector>

#include "harness/case_file.h"
#include "harness/result.h"

namespace tilefuzz {

struct Finding {
  std::string id;
  std::string title;
  int signature_version = 0;  // Zero where there was no time to find its conditions.
  std::vector<std::string> conditions;
  Case c;
  Result result;
  std::string execution;  // "hardware" or "emulated".
  bool shrunk = false;
  double found_after_seconds = 0;
  std::vector<std::string> liberties;  // What the target's numerics leave unchecked in this case.

  // From the output folder.
  [[nodiscard]] std::string path() const;
  // Its entry in summary.json.
  [[nodiscard]] Json summary() const;
  // Its case file, with what was seen. Throws CannotCheck.
  void save(const fs::path& out) const;
};

}  // namespace tilefuzz
