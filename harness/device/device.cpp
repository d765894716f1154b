#include "harness/device/device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "emulator/checks/bytes.h"
#include "harness/device/gpu_driver.h"
#include "harness/model/value.h"

namespace tilefuzz {
namespace {

const GpuDriver& driver_of(DeviceSpec::Api api) { return api == DeviceSpec::Api::cuda ? cuda_driver() : hip_driver(); }

// Directly, or through the runtime shim in a driver's place.
bool runs_on_emulator(const DeviceSpec& spec) {
  return !spec.compiles_only && (spec.emulated() || spec.model == kShimModel);
}

}  // namespace

const std::vector<std::string>& emulated_archs() {
  static const std::vector<std::string> kArchs = [] {
    std::vector<std::string> archs;
    for (const bool last : {false, true}) {
      for (const Gpu& gpu : listed_gpus()) {
        if (gpu.has_emulator && gpu.is_last_choice == last) archs.emplace_back(gpu.name);
      }
    }
    archs.emplace_back(kHostArch);
    return archs;
  }();
  return kArchs;
}

DeviceSpec DeviceSpec::find(const std::string& name) {
  const std::vector<std::string> parts = split(name, ':');
  if (parts[0] == "emu" && parts.size() == 2) {
    if (std::ranges::find(emulated_archs(), parts[1]) == emulated_archs().end()) {
      throw BadInput(
          fmt::format("there is no emulator for '{}'. Use emu:{}.", parts[1], fmt::join(emulated_archs(), " or emu:")));
    }
    return {.api = Api::emulator, .arch = parts[1], .model = "emulator"};
  }
  const Value index = parse_value(parts.size() == 2 ? parts[1] : "0");
  if ((parts[0] != "cuda" && parts[0] != "hip") || parts.size() > 2 || !Domain(0, 1023).contains(index)) {
    throw BadInput(
        fmt::format("'{}' is not a device. Use auto, cuda[:N], hip[:N] or emu:ARCH, such as emu:gfx950.", name));
  }

  DeviceSpec spec{.api = parts[0] == "cuda" ? Api::cuda : Api::hip, .index = static_cast<int>(as_integer(index))};
  try {
    const GpuDriver& driver = driver_of(spec.api);
    const int count = driver.count_devices();
    if (spec.index >= count)
      throw CannotCheck(fmt::format("the {} driver sees {} GPU{}", driver.vendor, count, count == 1 ? "" : "s"));
    driver.describe(spec);
  } catch (const CannotCheck& error) {
    throw BadInput(
        fmt::format("the device {} is absent: {}. `tilefuzz doctor` lists what this machine has.", name, error.what()));
  }
  return spec;
}

std::vector<DeviceSpec> DeviceSpec::find_all(const std::string& names, bool to_compile) {
  std::vector<DeviceSpec> devices;
  const auto add = [&](const std::string& name) {
    const DeviceSpec device = to_compile ? to_compile_for(name) : find(name);
    if (std::ranges::count(devices, device.name(), &DeviceSpec::name) == 0) devices.push_back(device);
  };
  std::string api;
  for (const std::string& part : split(names, ',')) {
    std::string name(trim(part));
    if (!api.empty() && name.find(':') == std::string::npos && name != "cuda" && name != "hip")
      name.insert(0, api + ":");
    api = name.substr(0, name.find(':'));
    const int count = name == "cuda:all" || name == "hip:all" ? driver_of(find(api).api).count_devices() : 0;
    for (int index = 0; index < count; ++index) add(fmt::format("{}:{}", api, index));
    if (count == 0) add(name);
  }
  return devices;
}

DeviceSpec DeviceSpec::to_compile_for(const std::string& name) {
  const std::string arch = name.starts_with("emu:") ? name.substr(4) : find(name).arch;
  if (gpu_of(arch).vendor == Vendor::none)
    throw BadInput(fmt::format("'{}' is no GPU architecture. They are written as gfx942 or sm_90a.", arch));
  return {.arch = arch, .model = "none", .compiles_only = true};
}

Execution DeviceSpec::execution() const {
  if (compiles_only) return Execution::none;
  return runs_on_emulator(*this) ? Execution::emulated : Execution::hardware;
}

bool DeviceSpec::skips_race_checks() const { return runs_on_emulator(*this) && !emu::checks_races(); }

std::string DeviceSpec::name() const {
  if (compiles_only) return arch;
  return emulated() ? "emu:" + arch : fmt::format("{}:{}", api == Api::cuda ? "cuda" : "hip", index);
}

std::unique_ptr<Device> open_device(const DeviceSpec& spec) {
  if (spec.is_host()) return open_host_device();
  if (spec.emulated()) return open_emulator(spec.arch);
  return open_gpu(driver_of(spec.api), spec);
}

}  // namespace tilefuzz
