// The text that a build's line numbers stand for.
#pragma once

#include <map>
#include <optional>

#include "emulator/report.h"
#include "harness/target/code.h"

namespace tilefuzz {

class Sources {
 public:
  Sources() = default;
  // `folder` is the target's.
  Sources(const Code& code, const std::string& folder);

  // What a line is known by, so that it stays the same when other lines are edited: its file's name, its text without
  // the spaces, and how many like it come before. Where the file cannot be found, its number has to do.
  // A file that says `@generated` has other text for each config, so its lines are known by the arrays that they index.
  [[nodiscard]] std::string lasting_name(const emu::SourceLine& line) const;

  struct File {
    std::string path;  // Absolute, unless it is a name that the target gave to a text.
    std::string text;
  };
  // `path` is as the compiler was given it.
  [[nodiscard]] std::optional<File> find(const std::string& path) const;

 private:
  struct Lines {
    std::vector<std::string> texts;
    bool is_generated = false;
  };

  [[nodiscard]] File find_given(const std::string& name) const;

  std::map<std::string, std::string> given_;  // The files that the target gave as text.
  std::vector<std::string> folders_;
  mutable std::map<std::string, Lines> lines_;  // Of the files that have been asked for.
};

}  // namespace tilefuzz
