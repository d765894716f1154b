#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <map>
#include "base/shared_library.h"
#include "cli/catalog.h"
#include "cli/commands.h"
#include "emulator/amdgpu/disassembler.h"
#include "fuzz/measure/accumulator_bits.h"
#include "harness/compile/cache.h"
#include "harness/compile/compile.h"
#include "harness/compile/toolchain.h"
#include "harness/device/gpu_driver.h"
#include "harness/run/session.h"
#include "harness/target/support.h"

namespace tilefuzz {
namespace {

// `look` describes the thing, or throws to say why it is missing.
void report(const char* name, const char* adds, const std::function<std::string()>& look) {
  try {
    fmt::print("  found    {:<9} {}\n", name, look());
  } catch (const std::exception& error) {
    fmt::print("  missing  {:<9} {}\n{:21}It would add {}.\n", name, error.what(), "", adds);
  }
}

std::string describe_driver(const GpuDriver& driver, const std::string& prefix) {
  const int count = driver.count_devices();
  if (count == 0) throw CannotCheck(fmt::format("{} loads, and sees no GPU", driver.path));
  std::string text = fmt::format("version {} ({})", driver.version(), driver.path);
  for (int index = 0; index < count; ++index) {
    const DeviceSpec gpu = DeviceSpec::find(fmt::format("{}:{}", prefix, index));
    text += fmt::format("\n{:21}{} is {}, {}", "", gpu.name(), gpu.model, gpu.arch);
  }
  return text;
}

std::string describe_cublaslt() {
  const SharedLibrary library = SharedLibrary::require({"libcublasLt.so.13", "libcublasLt.so.12"});
  size_t (*get_version)() = nullptr;
  library.bind(get_version, "cublasLtGetVersion");
  const size_t version = get_version();
  return fmt::format("version {}.{}.{} ({})", version / 10'000, version / 100 % 100, version % 100, library.path());
}

// What is missing for each emulated GPU: to run a Triton kernel, which brings its own compiler, and to build source.
void report_architectures() {
  const auto lack_of = [](const std::function<void()>& need) -> std::string {
    try {
      need();
    } catch (const std::exception& error) {
      return error.what();
    }
    return {};
  };
  std::map<std::string, std::vector<std::string_view>> by_need;
  for (const Gpu& gpu : listed_gpus()) {
    if (!gpu.has_emulator) continue;
    const std::string arch(gpu.name);
    const std::string to_run = gpu.is_amd() ? lack_of([&] { const emu::Disassembler probe(arch); }) : "";
    const std::string to_build = lack_of([&] { require_compiler(arch); });
    const std::string need = !to_run.empty()     ? "nothing runs: " + to_run
                             : !to_build.empty() ? "Triton's kernels run; for HIP or CUDA source, " + to_build
                                                 : "ready";
    by_need[need].push_back(gpu.name);
  }
  fmt::print("\nEmulated GPUs:\n");
  for (const auto& [need, archs] : by_need) fmt::print("  {}\n    {}\n", fmt::join(archs, " "), need);
}

void report_accumulators(const Target& target, const DeviceSpec& gpu) {
  constexpr double kWatchdogSeconds = 10;
  fmt::print("\nBits that each instruction of {} keeps of a sum, measured on {} ({}):\n", target.name, gpu.model,
             name_of(gpu.execution()));
  Session session(target, gpu, kWatchdogSeconds);
  for (const AccumulatorBits& bits : measure_accumulators(session.runner, {.target = target.name})) {
    fmt::print("  {:<66} {:<20} {}{}; the target declares {}{}\n", bits.instruction, bits.types, bits.measured,
               bits.measured == bits.limit ? " or more" : "", bits.declared,
               bits.is_overstated() ? ", which is TOO MANY: expect false alarms" : "");
  }
}

}  // namespace

int doctor_command() {
  local_gpus();  // Before LLVM, which brings in the system's libstdc++: a driver may need its own, newer one.
  fmt::print("What this machine has:\n");
  report("clang", "kernels for AMD GPUs, real or emulated", [] {
    for (const Gpu& gpu : listed_gpus()) {
      if (gpu.is_amd() && gpu.has_emulator) require_compiler(std::string(gpu.name));
    }
    return find_clang().version;
  });
  report("bundler", "targets with HIP host code, such as ck", find_offload_bundler);
  report("LLVM", "the AMD emulator, which decodes with it", emu::Disassembler::version);
  report("CUDA", "--device cuda", [] { return describe_driver(cuda_driver(), "cuda"); });
  report("NVRTC", "kernels for NVIDIA GPUs, real or emulated", [] { return find_nvrtc().version; });
  report("cuBLASLt", "the target cublaslt", describe_cublaslt);
  report("HIP", "--device hip", [] { return describe_driver(hip_driver(), "hip"); });
  report("Python", "targets in Python, with triton and torch", [] { return find_python().string(); });
  report("cache", "compiled kernels that are kept between runs", [] {
    require_writable_folder(cache_folder(), "TILEFUZZ_CACHE");
    return cache_folder().string();
  });

  report_architectures();

  fmt::print("\nTargets:\n");
  list_command(false);

  if (local_gpus().empty()) fmt::print("\nThere is no GPU, so no instruction's accumulator bits were measured.\n");
  for (const DeviceSpec& gpu : local_gpus()) {
    for (const std::string& name : builtin_names()) {
      const Target target = open_target(name);
      if (why_unavailable(target, gpu).empty() && can_measure_accumulators(Space(target.declaration, gpu.arch)))
        report_accumulators(target, gpu);
    }
  }
  return kClean;
}

}  // namespace tilefuzz
