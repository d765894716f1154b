#include <fmt/format.h>

#include <cstdlib>

#include "base/gpus.h"
#include "base/process.h"
#include "base/text.h"
#include "harness/compile/toolchain.h"

namespace tilefuzz {
namespace {

constexpr const char* kHeaderFolder = "minimal-hip";

std::map<std::string, std::string> minimal_hip_headers() {
  const std::initializer_list<std::pair<const char*, const char*>> files{
#include "hip_headers.inc"
  };
  std::map<std::string, std::string> headers;
  for (const auto& [name, text] : files) headers[fmt::format("{}/hip/{}", kHeaderFolder, name)] = text;
  return headers;
}

const fs::path& clang_path() {
  static const fs::path kPath = [] {
    if (const char* chosen = std::getenv("TILEFUZZ_CLANG")) return find_program(chosen).value_or("");
    std::vector<std::string> names;
    for (int major = 26; major >= 20; --major) names.push_back(fmt::format("clang++-{}", major));
    names.insert(names.end(), {"amdclang++", "/opt/rocm/llvm/bin/clang++", "clang++-19", "clang++-18", "clang++"});
    for (const std::string& name : names) {
      if (const std::optional<fs::path> path = find_program(name)) return *path;
    }
    return fs::path();
  }();
  return kPath;
}

// No ROCm is needed: neither its headers nor its device libraries.
std::vector<std::string> clang_command(const Code& code, const std::string& arch) {
  std::vector<std::string> command{clang_path(),
                                   "-x",
                                   "hip",
                                   "-std=c++20",
                                   "-O3",
                                   "--offload-arch=" + arch,
                                   "--offload-device-only",
                                   "--no-gpu-bundle-output",
                                   "-nogpuinc",
                                   "-nogpulib",
                                   "-mcode-object-version=5",
                                   "-gline-tables-only",
                                   "-fdebug-compilation-dir=.",
                                   "-fuse-cuid=none",
                                   "-fno-crash-diagnostics",
                                   "-I."};
  for (const std::string& path : code.include_paths) command.push_back("-I" + path);
  command.insert(command.end(), code.flags.begin(), code.flags.end());
  // ROCm's headers need its libraries, so for device code ours come before any in /usr/include.
  command.insert(command.end(), {code.has_host_code ? "-idirafter" : "-isystem", kHeaderFolder});
  command.insert(command.end(), {code.name, "-o", kOutputName});
  return command;
}

// With ROCm where there is one. Else the target's include paths must have HIP's headers.
std::vector<std::string> host_code_command(const Code& code, const std::string& arch) {
  if (is_for_host_alone(code))
    return compiling_unit({clang_path(), "-fPIC", "-x", code.name.ends_with(".c") ? "c" : "c++",
                           code.name.ends_with(".c") ? "-std=gnu17" : "-std=c++20"},
                          code);
  const char* variable = std::getenv("ROCM_PATH");
  const fs::path rocm = variable != nullptr ? variable : "/opt/rocm";
  std::vector<std::string> command = clang_command(code, arch);
  const bool has_rocm = fs::exists(rocm / "include/hip/hip_runtime.h");
  std::erase_if(command, [&](const std::string& flag) {
    return flag == "--offload-device-only" || flag == "--no-gpu-bundle-output" ||
           (has_rocm && flag.starts_with("-nogpu"));
  });
  command.insert(command.end(), {"-shared", "-fPIC", "-no-hip-rt", "-Wl,-Bsymbolic,-s", "-D__HIP_PLATFORM_AMD__"});
  // Each unit's device code is registered under a name of its own.
  if (code.is_unit) command.insert(command.end(), {"-c", "-cuid=" + code.name, "-Wno-unused-command-line-argument"});
  command.push_back(has_rocm ? "--rocm-path=" + rocm.string()
                             : fmt::format("-include{}/hip/device_library.h", kHeaderFolder));
  return command;
}

std::string ask_clang(const std::string& flag) {
  return std::string(trim(tail_of(run_command({.arguments = {clang_path(), flag}}).output, 1)));
}

Toolchain look_for_clang() {
  if (clang_path().empty()) return {};
  const Finished version = run_command({.arguments = {clang_path(), "--version"}});
  return {.version = version.exit.succeeded() ? version.output.substr(0, version.output.find('\n')) : "",
          .headers = minimal_hip_headers(),
          .command = clang_command};
}

}  // namespace

const Toolchain& find_clang() {
  static const Toolchain kClang = look_for_clang();
  if (kClang.version.empty()) {
    throw CannotCheck("no clang was found: install clang and lld 20 or later, or set TILEFUZZ_CLANG to its path");
  }
  return kClang;
}

const std::string& find_offload_bundler() {
  find_clang();
  static const std::string kPath = [] {
    // clang answers with the bare name where it has no such program.
    const std::optional<fs::path> path = find_program(ask_clang("-print-prog-name=clang-offload-bundler"));
    if (path) return path->string();
    const std::string version = ask_clang("-dumpversion");
    throw CannotCheck(fmt::format("{} has no clang-offload-bundler, which HIP host code needs: install clang-tools-{}",
                                  clang_path().string(), version.substr(0, version.find('.'))));
  }();
  return kPath;
}

const Toolchain& toolchain_for(const std::string& arch, bool with_host_code) {
  if (gpu_of(arch).is_nvidia()) return with_host_code ? find_nvcc() : find_nvrtc();
  if (!with_host_code) return find_clang();
  find_offload_bundler();
  static const Toolchain kWithHostCode{
      .version = find_clang().version, .headers = find_clang().headers, .command = host_code_command};
  return kWithHostCode;
}

}  // namespace tilefuzz
