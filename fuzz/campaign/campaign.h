// A campaign: for each target in turn, libFuzzer workers and an executor, until time or cases run out.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "fuzz/campaign/tally.h"
#include "fuzz/search/generator.h"
#include "harness/device/device.h"
#include "harness/space/case_file.h"
#include "harness/target/target.h"

namespace tilefuzz {

struct Subject {
  Target target;
  std::vector<DeviceSpec> devices;  // One, or several GPUs of one architecture.
  std::vector<std::string> faults;
  Pins pins;

  // Its entry in the summary.
  [[nodiscard]] Json summary(const Tally& tally) const;
};

// One of `count` campaigns that share the work. The last may be numbered 0 or `count`.
struct Shard {
  uint32_t index = 1;
  uint32_t count = 1;
};

// The summary so far, in the output folder of a campaign that is running or was killed.
inline constexpr const char* kProgressFile = "progress.json";

struct CampaignOptions {
  std::optional<double> seconds;  // Both are shared among the subjects.
  std::optional<int64_t> cases;
  uint64_t seed = 0;
  int jobs = 1;
  int64_t max_findings = 0;  // Zero for no limit.
  double watchdog_seconds = 0;
  fs::path corpus;
  fs::path out;
  std::optional<Shard> shard;
  Json known = Json::array();
  Json resumed = Json::array();  // The findings of a campaign that was killed.
  bool keeps_progress = true;
};

struct CampaignObserver {
  // Several times a second, with the running target's entry of the summary, and its time so far.
  std::function<void(const Json& target, double seconds, int64_t findings, bool shrinking)> progress;
  std::function<void(const Json& finding)> found;
  Cancel interrupted;
};

struct CampaignResult {
  Json summary;  // Of all that was done, even if an error ended it.
  std::exception_ptr error;
};

CampaignResult run_campaign(const std::vector<Subject>& subjects, const CampaignOptions& options,
                            const CampaignObserver& observer);

}  // namespace tilefuzz
