#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/process.h"
#include "base/text.h"
#include "cli/catalog.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/merge.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/search/corpus.h"
#include "fuzz/triage/known.h"
#include "harness/compile/builder.h"
#include "harness/compile/cache.h"
#include "harness/target/user_target.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

constexpr int64_t kLargest = int64_t{1} << 53;

struct Plan {
  std::vector<Subject> subjects;
  std::vector<std::string> unavailable;  // A sentence for each named target that cannot run.
};

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  if (parts.size() != 2) throw BadInput(fmt::format("--shard '{}' should be I/N, such as 2/4", text));
  const int64_t count = parse_count(parts[1], "--shard's count", 1, 100'000);
  return {.index = static_cast<uint32_t>(parse_count(parts[0], "--shard's index", 0, count)),
          .count = static_cast<uint32_t>(count)};
}

CampaignOptions read_options(const FuzzOptions& given) {
  CampaignOptions options{
      .seed = given.seed.empty() ? std::random_device()() % 1'000'000'000
                                 : static_cast<uint64_t>(parse_count(given.seed, "--seed", 0, kLargest)),
      .jobs = given.jobs.empty() ? available_cores() : static_cast<int>(parse_count(given.jobs, "--jobs", 1, 1024)),
      .watchdog_seconds = parse_duration(given.run.watchdog, "--watchdog"),
      .corpus = given.corpus,
      .out = given.run.out.empty() ? kDefaultOut : given.run.out};
  options.known = read_known(given.run.known);
  if (!given.shard.empty()) options.shard = parse_shard(given.shard);
  if (!given.cases.empty()) options.cases = parse_count(given.cases, "--cases", 1, kLargest);
  if (!given.time.empty() || given.cases.empty())
    options.seconds = parse_duration(given.time.empty() ? "60s" : given.time, "--time");
  if (!given.max_findings.empty())
    options.max_findings = parse_count(given.max_findings, "--max-findings", 1, kLargest);
  return options;
}

// A key that is set twice takes the values of both.
Pins read_pins(const std::vector<std::string>& given) {
  Pins pins;
  for (const std::string& pin : given) {
    const size_t equals = pin.find('=');
    if (equals == std::string::npos || equals == 0)
      throw BadInput(fmt::format("--set '{}' should be KEY=VALUE, such as m=1..64 or a_scale=row", pin));
    std::string& values = pins[std::string(trim(std::string_view(pin).substr(0, equals)))];
    values += (values.empty() ? "" : ",") + pin.substr(equals + 1);
  }
  return pins;
}

// Each pin and fault goes to the targets that have it, and one of them must.
void deal_pins_and_faults(std::vector<Subject>& subjects, const FuzzOptions& given) {
  std::vector<std::string> keys(kOtherPins.begin(), kOtherPins.end());
  std::vector<std::string> faults;
  const Pins pins = read_pins(given.pins);
  for (Subject& subject : subjects) {
    const Declaration& declaration = subject.target.declaration;
    const Space space(declaration, declaration.archs.empty() ? kHostArch : declaration.archs.front());
    for (const Key& key : space.keys()) {
      if (std::ranges::count(keys, key.name) == 0) keys.push_back(key.name);
    }
    for (const auto& pin : pins) {
      if (space.find_key(pin.first) || std::ranges::count(kOtherPins, pin.first) > 0) subject.pins.insert(pin);
    }
    for (const auto& fault : declaration.faults) {
      faults.push_back(fault.first);
      if (std::ranges::count(given.faults, fault.first) > 0) subject.faults.push_back(fault.first);
    }
  }
  for (const auto& [key, values] : pins) {
    if (std::ranges::count(keys, key) == 0)
      throw BadInput(fmt::format("--set {}={}: there is no key '{}'. {}", key, values, key, suggest(key, keys)));
  }
  for (const std::string& fault : given.faults) {
    if (std::ranges::count(faults, fault) == 0)
      throw BadInput(
          fmt::format("--fault: there is no fault '{}' in these targets. {}", fault, suggest(fault, faults)));
  }
}

// A config that does not compile is a finding. Where none does, the fault is the target's.
void require_some_config_to_compile(const Target& target, const Space& space) {
  constexpr int kAttempts = 8;
  const Generator generator(space, {}, {}, true);
  Builder builder(target, space);
  Random random(0);
  std::optional<Result> failure;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Choices choices = generator.random_choices(random);
    if (attempt == 0) std::ranges::fill(choices, 0);  // The simplest.
    try {
      if (const std::optional<Case> c = generator.decode(choices)) {
        builder.get(*c, {});
        return;
      }
    } catch (const CaseEnded& ended) {
      if (!failure && ended.result.failed()) failure = ended.result;
    }
  }
  if (failure)
    throw target.mistake(fmt::format("its device code compiles in none of {} configs:\n{}", kAttempts,
                                     trim(failure->detail.empty() ? failure->reason : failure->detail)));
}

using Devices = std::vector<std::optional<DeviceSpec>>;

// Compiling needs no device, and so is done for every architecture that the target names.
Devices default_devices(const Target& target, bool compile_only) {
  if (!compile_only) return {choose_device(target)};
  Devices devices;
  for (const std::string& arch : target.declaration.archs) {
    if (arch == kHostArch && !target.declaration.is_library()) continue;
    devices.emplace_back(DeviceSpec{.arch = arch.substr(0, arch.find('+')), .model = "none", .compiles_only = true});
    if (target.declaration.is_library()) break;
  }
  return devices.empty() ? Devices(1) : devices;
}

// Of several devices, a target takes those that it supports.
Devices suitable(const std::vector<DeviceSpec>& listed, const Target& target) {
  Devices devices;
  std::ranges::copy_if(listed, std::back_inserter(devices),
                       [&](const DeviceSpec& d) { return target.declaration.supports(d.arch); });
  return devices.empty() ? Devices{listed.front()} : devices;
}

// GPUs of one architecture share a subject's workers.
void add_subject(Subject subject, const DeviceSpec& device, Plan& plan) {
  for (Subject& other : plan.subjects) {
    if (other.target.name != subject.target.name || other.devices[0].arch != device.arch ||
        other.devices[0].api != device.api)
      continue;
    other.devices.push_back(device);
    return;
  }
  subject.devices = {device};
  const Space space(subject.target.declaration, device.arch);
  const Generator legal_cases_exist(space, {}, subject.pins, device.emulated());
  if (looks_like_path(subject.target.name)) require_some_config_to_compile(subject.target, space);
  plan.subjects.push_back(std::move(subject));
}

Plan make_plan(const FuzzOptions& given) {
  const bool named = !given.targets.empty();
  std::vector<Subject> subjects;
  for (const std::string& name : named ? given.targets : builtin_names()) {
    Target target = open_target(name);
    const auto same = [&](const Subject& subject) { return subject.target.name == target.name; };
    if (std::ranges::none_of(subjects, same)) subjects.push_back({.target = std::move(target)});
  }
  const bool chosen = given.run.device != "auto";
  const std::vector<DeviceSpec> listed =
      chosen ? DeviceSpec::find_all(given.run.device, given.compile_only) : std::vector<DeviceSpec>{};
  deal_pins_and_faults(subjects, given);

  Plan plan;
  for (Subject& subject : subjects) {
    for (const std::optional<DeviceSpec>& device :
         chosen ? suitable(listed, subject.target) : default_devices(subject.target, given.compile_only)) {
      const std::string obstacle = why_unavailable(subject.target, device);
      // A target that was asked for, by its name or by a fault's, is never passed over in silence.
      const bool asked_for = named || !subject.faults.empty();
      if (!obstacle.empty() && asked_for)
        plan.unavailable.push_back(fmt::format("{} cannot run: {}", subject.target.name, obstacle));
      if (!obstacle.empty() || !device) continue;
      if (!asked_for && !chosen && !given.compile_only && device->emulated() && !local_gpus().empty()) continue;
      add_subject(subject, *device, plan);
    }
  }
  if (plan.subjects.empty()) {
    throw CannotCheck((named ? join_words(plan.unavailable) : "no built-in target can run on this device") +
                      ". `tilefuzz doctor` lists what this machine has.");
  }
  return plan;
}

std::string message_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    return error.what();
  }
}

// Takes up the findings of a campaign that was killed in the same folder. The lock tells it from one that still runs.
std::optional<Descriptor> resume(const Plan& plan, CampaignOptions& options) {
  std::optional<Descriptor> lock = lock_folder(options.out, false);
  options.keeps_progress = lock.has_value();
  if (!lock)
    fmt::print(stderr, "note: another campaign is writing to {}, and the later summary will replace the earlier\n",
               options.out.string());
  const fs::path file = options.out / kProgressFile;
  if (!lock || !fs::exists(file)) return lock;
  try {
    const Json killed = read_summary(file);
    for (const Json& finding : killed["findings"]) {
      const auto is_its = [&](const Subject& s) {
        return is_same_target(s.target.name, finding["target"]) && finding["arch"] == s.devices[0].arch;
      };
      const fs::path c = options.out / finding["case"].get<std::string>();
      if (find_known(options.known, finding["id"], nullptr) != nullptr) continue;
      if (std::ranges::none_of(plan.subjects, is_its)) {
        fmt::print("The last campaign here was killed. It had found {}\n", c.string());
        continue;
      }
      if (!fs::exists(c)) {
        fs::create_directories(c.parent_path());
        write_file(c, dump(finding.at("inline_case")));
      }
      options.resumed.push_back(finding);
    }
    fmt::print("Resuming a campaign that was killed, with {} of its findings\n", options.resumed.size());
  } catch (const BadInput& error) {
    fmt::print(stderr, "note: {}. The findings of that campaign are in {}\n", error.what(),
               (options.out / "findings").string());
  }
  return lock;
}

}  // namespace

int fuzz_command(const FuzzOptions& given) {
  const Clock::time_point started = Clock::now();
  CampaignOptions options = read_options(given);
  Plan plan = make_plan(given);
  // Loading the targets counts against the time, but must not leave none.
  if (options.seconds)
    options.seconds = std::max(*options.seconds - seconds_since(started), std::min(*options.seconds, 5.0));
  require_writable_folder(options.out, "--out");
  if (!options.corpus.empty() && !fs::is_directory(options.corpus)) require_writable_folder(options.corpus, "--corpus");
  const std::optional<Descriptor> lock = resume(plan, options);
  TemporaryFolder::remove_abandoned();

  for (const Subject& subject : plan.subjects) {
    fmt::print("Fuzzing {}{}\n", render_subject(subject.summary({})),
               subject.faults.empty() ? "" : ", with the seeded fault " + join_words(subject.faults));
  }
  static_cast<void>(std::fflush(stdout));
  StatusLine status(stderr);
  interrupted();
  CampaignResult result = run_campaign(
      plan.subjects, options,
      {.progress = [&](const Json& target, double seconds, int64_t findings,
                       bool shrinking) { status.show(render_progress(target, seconds, findings, shrinking), seconds); },
       .found =
           [&](const Json& finding) {
             status.clear();
             report_finding(finding, options.out);
           },
       .interrupted = interrupted});
  status.clear();

  trim_cache();
  Json& summary = result.summary;
  summary["compile_only"] = given.compile_only;
  summary["unavailable"] = plan.unavailable;
  // An error that came before anything was judged is all that there is to say.
  if (!result.error || summary["cases"] != 0) fmt::print("{}", render_summary(summary));
  if (result.error) summary["error"] = message_of(result.error);
  try {
    write_results(summary, options.out);
    if (options.keeps_progress) fs::remove(options.out / kProgressFile);
  } catch (const std::system_error&) {
    if (!result.error) throw;
  }
  if (result.error) std::rethrow_exception(result.error);

  return conclude_campaign(summary);
}

}  // namespace tilefuzz
