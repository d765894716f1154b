#include "cli/fuzz_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/catalog.h"
#include "harness/compile/builder.h"
#include "harness/target/user_target.h"

namespace tilefuzz {
namespace {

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
void assign_pins_and_faults(std::vector<Subject>& subjects, const FuzzOptions& given) {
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
  Builder builder(target, space, {.gpu = gpu_of(space.arch())});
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
  // What a wrapper autotunes over may depend on the GPU that it finds.
  Target& target = subject.target;
  if (!target.python_file.empty() && target.declaration.is_library() && !target.arch_at_import.empty() &&
      target.arch_at_import != arch_at_import(device)) {
    target.arch_at_import = arch_at_import(device);
    target.load_declaration();
  }
  const Space space(subject.target.declaration, device.arch);
  const Generator legal_cases_exist(space, {}, subject.pins, device.emulated(),
                                    static_cast<double>(device.memory_bytes));
  if (looks_like_path(subject.target.name)) require_some_config_to_compile(subject.target, space);
  plan.subjects.push_back(std::move(subject));
}

}  // namespace

Plan make_plan(const FuzzOptions& given) {
  const bool named = !given.targets.empty();
  const bool chosen = given.run.device != "auto";
  const std::vector<DeviceSpec> listed =
      chosen ? DeviceSpec::find_all(given.run.device, given.compile_only) : std::vector<DeviceSpec>{};
  const std::optional<DeviceSpec> first = chosen ? std::optional(listed.front()) : std::nullopt;
  std::vector<Subject> subjects;
  for (const std::string& name : named ? given.targets : builtin_names()) {
    Target target = open_target(name, {}, arch_at_import(first));
    const auto same = [&](const Subject& subject) { return subject.target.name == target.name; };
    if (std::ranges::none_of(subjects, same)) subjects.push_back({.target = std::move(target)});
  }

  assign_pins_and_faults(subjects, given);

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
      const bool passes_over_gpu = !chosen && !given.compile_only && device->emulated() && !local_gpus().empty();
      if (passes_over_gpu && !asked_for) continue;
      if (passes_over_gpu) {
        subject.note = fmt::format("{} runs on {}, and not on this machine's GPU: {}", subject.target.name,
                                   device->name(), why_unavailable(subject.target, local_gpus().front()));
      }
      add_subject(subject, *device, plan);
    }
  }
  if (plan.subjects.empty()) {
    throw CannotCheck((named ? join_words(plan.unavailable) : "no built-in target can run on this device") +
                      ". `tilefuzz doctor` lists what this machine has.");
  }
  return plan;
}

}  // namespace tilefuzz
