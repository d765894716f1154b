#include <fmt/format.h>

#include <cstdlib>

#include "base/process.h"
#include "base/text.h"
#include "harness/compile/toolchain.h"

namespace tilefuzz {
namespace {

fs::path find_nvcc_program() {
  std::vector<std::string> names;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable)) names.push_back(std::string(root) + "/bin/nvcc");
  }
  names.insert(names.end(), {"nvcc", "/usr/local/cuda/bin/nvcc"});
  for (const std::string& name : names) {
    if (const std::optional<fs::path> path = find_program(name)) return *path;
  }
  throw CannotCheck("no nvcc was found: install the CUDA toolkit, or set CUDA_HOME");
}

// With PTX for the emulator, and SASS for the GPU. Each config's library has the same symbols, and must keep its own.
std::vector<std::string> nvcc_command(const Code& code, const std::string& arch) {
  if (is_for_host_alone(code)) return compiling_unit({find_nvcc_program(), "-Xcompiler=-fPIC"}, code);
  const std::string capability = arch.substr(arch.find('_') + 1);
  std::vector<std::string> command{find_nvcc_program(),
                                   "-x",
                                   "cu",
                                   "-std=c++20",
                                   "-lineinfo",
                                   "-shared",
                                   "-cudart=none",
                                   "-cudadevrt=none",
                                   "-Xcompiler=-fPIC,-fno-gnu-unique",
                                   "-Xlinker=-Bsymbolic,-s",
                                   "-I.",
                                   fmt::format("-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]", capability)};
  // nvcc warns of a second one.
  if (std::ranges::any_of(code.flags, [](const std::string& flag) { return flag.starts_with("-std="); }))
    std::erase(command, "-std=c++20");
  if (code.is_unit) command.emplace_back("-c");
  for (const std::string& path : code.include_paths) command.push_back("-I" + path);
  command.insert(command.end(), code.flags.begin(), code.flags.end());
  command.insert(command.end(), {code.name, "-o", kOutputName});
  return command;
}

}  // namespace

const Toolchain& find_nvcc() {
  static const Toolchain kNvcc{
      .version = "nvcc, " + tail_of(run_command({.arguments = {find_nvcc_program(), "--version"}}).output, 1),
      .command = nvcc_command};
  return kNvcc;
}

}  // namespace tilefuzz
