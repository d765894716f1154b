// Finds targets by name, and a device for each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/device/device.h"
#include "harness/target/target.h"

namespace tilefuzz {

std::vector<std::string> builtin_names();

// A built-in name, or a path; `file` is where that is, if not from the current folder. Throws BadInput.
Target open_target(const std::string& name, const fs::path& file = {}, const std::string& arch_at_import = {});
// The GPU that a Python target should seem to have as it is imported. Empty where it can see the machine as it is.
std::string arch_at_import(const std::optional<DeviceSpec>& device, const std::string& likely_arch = "sm_90a");

// The process that a Target's host command starts: `tilefuzz __host NAME ...`.
int host_command(const std::vector<std::string>& arguments);

// The first GPU of each vendor that has one here.
const std::vector<DeviceSpec>& local_gpus();

// What `auto` means for a target: a GPU that it supports, else the emulator. `arch` narrows that to one architecture.
std::optional<DeviceSpec> choose_device(const Target& target, const std::string& arch = {});

// Empty where the target can run on the device, on this machine; else why not.
std::string why_unavailable(const Target& target, const std::optional<DeviceSpec>& device);

// The target that `map` runs instructions through. It cannot be fuzzed.
Target open_probe();

}  // namespace tilefuzz
