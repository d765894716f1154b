// Ties the lines that the emulator ran to their files, and keeps a copy of each file for the reports.
#pragma once

#include "base/files.h"
#include "emulator/coverage.h"
#include "harness/compile/sources.h"
#include "harness/model/coverage.h"

namespace tilefuzz {

class CoverageLog {
 public:
  explicit CoverageLog(fs::path out) : out_(std::move(out)) {}

  void add(const emu::Coverage& news, const Sources& sources);
  // What has been added since the last call.
  Coverage take() { return std::exchange(coverage_, {}); }

 private:
  void keep_copy(const SourceFile& file, const std::string& text) const;

  fs::path out_;
  Coverage coverage_;
  std::map<std::string, std::string> readable_names_;  // Of kernels.
};

}  // namespace tilefuzz
