#include "cli/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/aliases.h"
#include "base/text.h"
#include "emulator/amdgpu/disassembler.h"
#include "emulator/stop.h"
#include "harness/compile/compile.h"
#include "harness/compile/toolchain.h"
#include "harness/executor/host_main.h"
#include "harness/target/support.h"
#include "harness/target/user_target.h"
#include "kernels/builtin.h"
#include "kernels/probe/instructions.h"

namespace tilefuzz {
namespace {

const kernels::Builtin* find_builtin(const std::string& name) {
  const auto* found =
      std::ranges::find_if(kernels::kBuiltins, [&](const kernels::Builtin& b) { return b.name == name; });
  return found == kernels::kBuiltins.end() ? nullptr : found;
}

constexpr const char* kProbeName = "probe";

Target open_own(const std::string& name) {
  Target target{.name = name, .host_command = {own_executable(), "__host", name}};
  target.load_declaration();
  return target;
}

// With no Python to ask, only its name is known.
Target open_python_builtin(const std::string& name) {
  try {
    return open_user_target(name, support_folder() / "targets" / name / "target.py", {});
  } catch (const CannotCheck& error) {
    return {.name = name, .declaration = {.name = name, .unavailable = error.what()}};
  }
}

}  // namespace

std::vector<std::string> builtin_names() {
  std::vector<std::string> names(kernels::kBuiltins.size());
  std::ranges::transform(kernels::kBuiltins, names.begin(), &kernels::Builtin::name);
  return names;
}

std::string arch_at_import(const std::optional<DeviceSpec>& device, const std::string& likely_arch) {
  if (device) return device->emulates_gpu() ? device->arch : "";
  const Gpu* gpu = find_gpu(likely_arch);
  return gpu != nullptr && gpu->has_emulator && local_gpus().empty() ? likely_arch : "";
}

Target open_target(const std::string& name, const fs::path& file, const std::string& arch_at_import) {
  if (looks_like_path(name))
    return open_user_target(fs::path(name).lexically_normal(), file.empty() ? fs::path(name) : file, arch_at_import);
  if (const std::string usual = resolve_alias(name, builtin_names()); usual != name) return open_target(usual);
  if (find_builtin(name) == nullptr)
    throw BadInput(fmt::format("there is no target '{}'. {}", name, suggest(name, builtin_names())));
  if (find_builtin(name)->target == nullptr) return open_python_builtin(name);
  return open_own(name);
}

Target open_probe() { return open_own(kProbeName); }

int host_command(const std::vector<std::string>& arguments) {
  const auto load = [&] {
    if (arguments.at(0) == kProbeName) return &kernels::kProbe;
    const kernels::Builtin* builtin = find_builtin(arguments.at(0));
    const auto is_emulated_gpu = [](const std::string& word) { return word.starts_with("emu:") && word != "emu:cpu"; };
    return builtin != nullptr ? builtin->target
                              : load_shared_target(arguments.at(0), std::ranges::any_of(arguments, is_emulated_gpu));
  };
  return run_host(load, {arguments.begin() + 1, arguments.end()});
}

const std::vector<DeviceSpec>& local_gpus() {
  static const std::vector<DeviceSpec> kGpus = [] {
    std::vector<DeviceSpec> gpus;
    for (const char* name : {"cuda", "hip"}) {
      try {
        gpus.push_back(DeviceSpec::find(name));
      } catch (const BadInput&) {
        continue;
      }
    }
    return gpus;
  }();
  return kGpus;
}

std::optional<DeviceSpec> choose_device(const Target& target, const std::string& arch) {
  std::vector<DeviceSpec> devices = local_gpus();
  for (const std::string& emulated : emulated_archs()) devices.push_back(DeviceSpec::find("emu:" + emulated));
  // A Python function that can run on the host may launch no kernel. Next comes the GPU that it has been imported for.
  const bool prefers_host = !target.python_file.empty() && target.declaration.is_library();
  if (prefers_host) {
    const auto rank = [&](const DeviceSpec& d) {
      return !d.emulates_gpu() ? 0 : d.arch == target.arch_at_import ? 1 : 2;
    };
    std::ranges::stable_sort(devices, {}, rank);
  }
  std::erase_if(devices, [&](const DeviceSpec& d) {
    return !target.declaration.supports(d.arch) || (!arch.empty() && !is_same_hardware(arch, d.arch));
  });
  const auto usable =
      std::ranges::find_if(devices, [&](const DeviceSpec& d) { return why_unavailable(target, d).empty(); });
  if (usable != devices.end()) return *usable;
  return devices.empty() ? std::nullopt : std::optional(devices.front());
}

std::string why_unavailable(const Target& target, const std::optional<DeviceSpec>& device) {
  const Declaration& declaration = target.declaration;
  if (!declaration.unavailable.empty()) return declaration.unavailable;
  const std::string archs = join_words(declaration.archs, "or");
  if (!device) return fmt::format("it needs {}, and this machine has no such GPU or emulator", archs);
  if (!declaration.supports(device->arch))
    return fmt::format("it needs {}, and {} is {}", archs, device->name(), device->arch);
  if (declaration.is_library() && device->compiles_only) return "a library target has nothing to compile";
  if (declaration.needs_gpu()) return device->emulates_gpu() && !device->compiles_only ? "this target needs a GPU" : "";
  // PyTorch and the vendors' libraries reach far past the runtime shim, and hold no PTX.
  const kernels::Builtin* builtin = find_builtin(target.name);
  if (declaration.is_library() && device->emulates_gpu() && builtin != nullptr && !builtin->wraps_kernels)
    return "this library target needs a GPU";
  if (declaration.is_library()) return device->emulates_gpu() ? "" : target.missing_library();
  try {
    if (device->emulated() && !device->compiles_only && !device->gpu().is_nvidia())
      const emu::Disassembler probe(device->arch);
    if (declaration.has_host_code()) toolchain_for(device->arch, true);
    if (!declaration.builds_each_case() && !declaration.has_host_code()) require_compiler(device->arch);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return target.missing_library();
}

}  // namespace tilefuzz
