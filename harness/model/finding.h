// A finding, and the file that keeps it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/case_json.h"
#include "harness/model/result.h"

namespace tilefuzz {

constexpr int kEvidenceFormat = 1;

struct Finding {
  // One key's value in the case, and the nearest at which it passes.
  struct Edge {
    std::string key;
    std::string fails;
    std::string passes;
  };
  struct Diagnosis {
    std::vector<std::string> rule;  // Empty where none fits.
    std::vector<std::string> table;
    std::string fitted_on;
    std::string checked_on;
    std::string unfinished;  // Why no rule could be looked for.
  };

  std::string id;
  std::string title;
  int signature_version = 0;  // Zero where there was no time to find its conditions.
  std::vector<std::string> conditions;
  Case c;
  Result result;
  std::string execution;  // "hardware" or "emulated".
  bool shrunk = false;
  double found_after_seconds = 0;
  std::vector<std::string> left_unchecked;  // What the target's numerics leave unchecked in this case.
  std::vector<Edge> boundary;
  std::optional<Diagnosis> diagnosis;
  std::string evidence_path;  // These two are from the output folder, and empty where there is no such file.
  std::string reproducer_path;

  // From the output folder.
  [[nodiscard]] std::string path() const;
  // Its entry in summary.json.
  [[nodiscard]] Json summary() const;
  // Its case file, with what was seen. Throws CannotCheck.
  void save(const fs::path& out) const;
  // Sets the two paths. The reproducer is made from the evidence, by whoever reports the finding.
  void save_evidence(const fs::path& out, const Json& evidence);
};

}  // namespace tilefuzz
