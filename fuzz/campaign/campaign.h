// A campaign: for each target in turn, libFuzzer workers, an executor and a triager, until time or cases run out.
#pragma once

#include <functional>

#include "fuzz/campaign/tally.h"
#include "fuzz/search/generator.h"
#include "harness/device/device.h"
#include "harness/target/target.h"

namespace tilefuzz {

struct Subject {
  Target target;
  std::vector<DeviceSpec> devices;  // One, or several GPUs of one architecture.
  std::vector<std::string> faults;
  Pins pins;
  std::string note;  // Of how its device was chosen, where that may surprise.

  // Its entry in the summary.
  [[nodiscard]] TargetSummary summary(const Tally& tally) const;
};

struct CampaignOptions {
  std::optional<double> seconds;  // Both are shared among the subjects.
  std::optional<int64_t> cases;
  int64_t seed = 0;
  int jobs = 1;
  int64_t max_findings = 0;  // Zero for no limit.
  double watchdog_seconds = 0;
  double stuck_after_seconds = 0;
  bool is_strict = false;
  Limits limits;
  fs::path corpus;
  fs::path out;
  std::optional<Shard> shard;
  std::vector<KnownFinding> known;
  std::vector<Finding> resumed;  // Of a campaign that was killed.
  bool keeps_progress = true;
};

struct CampaignObserver {
  // Several times a second, with the running target's entry of the summary, and its time so far.
  std::function<void(const TargetSummary& target, double seconds, int64_t findings, bool shrinking)> progress;
  // As it stands, when it is first seen; and again once triage is done with it.
  std::function<void(const Finding& finding)> seen;
  std::function<void(const Finding& finding)> found;
  Cancel interrupted;
};

struct CampaignResult {
  Summary summary;  // Of all that was done, even if an error ended it.
  std::exception_ptr error;
};

CampaignResult run_campaign(const std::vector<Subject>& subjects, const CampaignOptions& options,
                            const CampaignObserver& observer);

}  // namespace tilefuzz
