// A case as a finding keeps it. Only its target can turn it back into a Case, and the target may be absent or have
// changed, so it is kept as it was written, and whoever has no target can only show it or pass it on.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json_file.h"

namespace tilefuzz {

struct Case;
class JsonField;

class StoredCase {
 public:
  struct Setting {
    std::string key;
    std::string value;
  };

  StoredCase() = default;
  explicit StoredCase(const Case& c);
  // From a case file, less the finding that it records.
  static StoredCase from_json(Json file);
  // The same, or an empty one where there is no such file. Throws BadInput.
  static StoredCase read_if_there(const fs::path& path);

  [[nodiscard]] bool empty() const { return json_ == nullptr; }
  // For a CaseFile. Null where it is empty.
  [[nodiscard]] const Json& json() const;
  // As a case file.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] std::vector<Setting> config() const;
  // The problem, less the keys that have their usual values.
  [[nodiscard]] std::vector<Setting> problem_in_brief() const;
  [[nodiscard]] std::vector<std::string> faults() const;

  // With no seeded faults, and no folder of this machine.
  [[nodiscard]] StoredCase for_corpus() const;

  bool operator==(const StoredCase& other) const;

 private:
  std::shared_ptr<const Json> json_;
};

void transfer(const JsonField& field, StoredCase& c);

}  // namespace tilefuzz
