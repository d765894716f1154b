#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "cli/catalog.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "fuzz/campaign.h"
#include "fuzz/tally.h"
#include "harness/compile/builder.h"
#include "harness/system/text.h"
#include "harness/target/user_target.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

constexpr int64_t kLargest = int64_t{1} << 53;

struct Plan {
  std::vector<Subject> subjects;
  std::vector<std::string> unavailable;  // A sentence for each named target that cannot run.
};

CampaignOptions read_options(const FuzzOptions& given) {
  CampaignOptions options{
      .seed = given.seed.empty() ? std::random_device()() % 1'000'000'000
                                 : static_cast<uint64_t>(parse_count(given.seed, "--seed", 0, kLargest)),
      .jobs = given.jobs.empty() ? available_cores() : static_cast<int>(parse_count(given.jobs, "--jobs", 1, 1024)),
      .watchdog_seconds = parse_duration(given.run.watchdog, "--watchdog"),
      .corpus = given.corpus,
      .out = given.run.out.empty() ? kDefaultOut : given.run.out};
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
    devices.emplace_back(DeviceSpec{.arch = arch.substr(0, arch.find('+')), .model = "none", .compiles_only = true});
    if (target.declaration.is_library) break;
  }
  return devices.empty() ? Devices(1) : devices;
}

Plan make_plan(const FuzzOptions& given) {
  const bool named = !given.targets.empty();
  std::vector<Subject> subjects;
  for (const std::string& name : named ? given.targets : builtin_names()) {
    Target target = open_target(name);
    const auto same = [&](const Subject& subject) { return subject.target.name == target.name; };
    if (std::ranges::none_of(subjects, same)) subjects.push_back({.target = std::move(target)});
  }
  std::optional<DeviceSpec> chosen;
  if (given.run.device != "auto")
    chosen = (given.compile_only ? DeviceSpec::to_compile_for : DeviceSpec::find)(given.run.device);
  deal_pins_and_faults(subjects, given);

  Plan plan;
  for (Subject& subject : subjects) {
    for (const std::optional<DeviceSpec>& device :
         chosen ? Devices{chosen} : default_devices(subject.target, given.compile_only)) {
      const std::string obstacle = why_unavailable(subject.target, device);
      // A target that was asked for, by its name or by a fault's, is never passed over in silence.
      const bool asked_for = named || !subject.faults.empty();
      if (!obstacle.empty() && asked_for)
        plan.unavailable.push_back(fmt::format("{} cannot run: {}", subject.target.name, obstacle));
      if (!obstacle.empty() || !device) continue;
      if (!asked_for && !chosen && !given.compile_only && device->emulated() && !local_gpus().empty()) continue;
      subject.device = *device;
      const Space space(subject.target.declaration, device->arch);
      const Generator legal_cases_exist(space, {}, subject.pins, device->emulated());
      if (looks_like_path(subject.target.name)) require_some_config_to_compile(subject.target, space);
      plan.subjects.push_back(subject);
    }
  }
  if (plan.subjects.empty()) {
    throw CannotCheck((named ? join_words(plan.unavailable) : "no built-in target can run on this device") +
                      ". `tilefuzz doctor` lists what this machine has.");
  }
  return plan;
}

}  // namespace

int fuzz_command(const FuzzOptions& given) {
  const CampaignOptions options = read_options(given);
  Plan plan = make_plan(given);
  require_writable_folder(options.out, "--out");
  if (!options.corpus.empty() && !fs::is_directory(options.corpus)) require_writable_folder(options.corpus, "--corpus");

  for (const Subject& subject : plan.subjects) {
    fmt::print("Fuzzing {}{}\n", render_subject(Tally{}.summary(subject.target.name, subject.device)),
               subject.faults.empty() ? "" : ", with the seeded fault " + join_words(subject.faults));
  }
  static_cast<void>(std::fflush(stdout));
  StatusLine status(stderr);
  interrupted();
  const CampaignResult result = run_campaign(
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

  Json& summary = *result.summary;
  summary["compile_only"] = given.compile_only;
  summary["unavailable"] = plan.unavailable;
  // An error that came before anything was judged is all that there is to say.
  if (result.error && summary["cases"] == 0) {
    write_file(options.out / "summary.json", dump(summary));
    std::rethrow_exception(result.error);
  }
  finish_run(summary, options.out);
  if (result.error) std::rethrow_exception(result.error);

  for (const Json& target : summary["targets"]) {
    if (target["configs"] != 0) continue;
    plan.unavailable.push_back(target["target"].get<std::string>() +
                               (given.compile_only ? " built no config" : " judged no case"));
  }
  static_cast<void>(std::fflush(stdout));
  for (const std::string& sentence : plan.unavailable) fmt::print(stderr, "tilefuzz: {}\n", sentence);
  if (!summary["findings"].empty()) return kFindings;
  return plan.unavailable.empty() ? kClean : kCannotCheck;
}

}  // namespace tilefuzz
