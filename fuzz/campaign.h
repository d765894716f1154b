// A campaign: for each target in turn, libFuzzer workers and an executor, until time or cases run out.
#pragma once

#include <functional>

#include "fuzz/generator.h"
#include "harness/case_file.h"
#include "harness/device/device.h"
#include "harness/target/target.h"

namespace tilefuzz {

struct Subject {
  Target target;
  DeviceSpec device;
  std::vector<std::string> faults;
  Pins pins;
};

struct CampaignOptions {
  std::optional<double> seconds;  // Both are shared among the subjects.
  std::optional<int64_t> cases;
  uint64_t seed = 0;
  int jobs = 1;
  int64_t max_findings = 0;  // Zero for no limit.
  double watchdog_seconds = 0;
  fs::path corpus;
  fs::path out;
};

struct CampaignObserver {
  // Several times a second, with the running target's entry of the summary, and its time so far.
  std::function<void(const Json& target, double seconds, int64_t findings, bool shrinking)> progress;
  std::function<void(const Json& finding)> found;
  Cancel interrupted;
};

struct CampaignResult {
  std::shared_ptr<Json> summary;  // Of all that was done, even if an error ended it.
  std::exception_ptr error;
};

CampaignResult run_campaign(const std::vector<Subject>& subjects, const CampaignOptions& options,
                            const CampaignObserver& observer);

}  // namespace tilefuzz
