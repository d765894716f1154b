// Case files: readable JSON with named values. docs/formats.md describes them.
#pragma once

#include <memory>
#include <string>

#include "base/json_file.h"
#include "harness/model/case_json.h"
#include "harness/space/space.h"

namespace tilefuzz {

// A file is read in two steps, because only its target knows its keys. Every error is a BadInput that names the file.
class CaseFile {
 public:
  explicit CaseFile(const fs::path& path);
  CaseFile(const Json& json, fs::path path);

  [[nodiscard]] const fs::path& path() const { return path_; }
  // A built-in name, or a path as the user gave it.
  [[nodiscard]] const std::string& target() const { return target_; }
  [[nodiscard]] const std::string& arch() const { return arch_; }

  // Of the finding that it records. Empty where there is none.
  [[nodiscard]] std::string finding_id() const;

  // A relative path is tried from the current folder, from each folder above the case file, and then where it was
  // when the case was saved. Where none has it, or it is no path, this is `target` itself.
  [[nodiscard]] fs::path find_target_file() const;

  [[nodiscard]] bool names_inputs_version() const;

  // A legal case of `space`.
  [[nodiscard]] Case read(const Space& space) const;

 private:
  void read_header(const Json& json);

  fs::path path_;
  std::shared_ptr<const Json> json_;
  std::string target_;
  std::string arch_;
};

// The .json files in a folder and below it, in order, less the other files that a campaign writes.
std::vector<fs::path> find_case_files(const fs::path& folder);

}  // namespace tilefuzz
