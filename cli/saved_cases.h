// Reads case files and runs them, for replay and minimize.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "cli/commands.h"
#include "harness/model/summary.h"
#include "harness/run/session.h"
#include "harness/space/case_file.h"

namespace tilefuzz {

struct SavedCase {
  fs::path path;
  Case c;
  std::string finding_id;  // Empty where its file records no finding.
};

// The cases of one target on one device.
struct CaseGroup {
  const Target* target;
  std::string arch;
  std::optional<DeviceSpec> device;
  std::string why_unrunnable;  // Empty where they can run here.
  bool is_illegal = false;     // It has one case, which is not legal on the device that was named.
  std::vector<SavedCase> cases;
};

// Reads every file before any is run, so that bad input never leaves a run half done.
class SavedCases {
 public:
  // `paths` are files or folders, and `device` is as --device gives it. Throws BadInput.
  SavedCases(const std::vector<std::string>& paths, const std::string& device);

  [[nodiscard]] const std::list<CaseGroup>& groups() const { return groups_; }

 private:
  const Target& target_of(const CaseFile& file);
  CaseGroup& group_for(const Target& target, const std::string& arch);
  CaseGroup& add_group(const Target& target, const std::string& arch);
  void add(const CaseFile& file);

  std::optional<DeviceSpec> chosen_;
  std::map<std::pair<std::string, std::string>, Target> targets_;  // By file, and the GPU that it sees.
  std::list<CaseGroup> groups_;
};

using OnResult = std::function<void(Session& session, const SavedCase& saved, const Result& result)>;

// Prints each case's result, and calls `on_result` for each that was run.
TargetSummary run_group(const CaseGroup& group, const RunOptions& options, const OnResult& on_result);

}  // namespace tilefuzz
