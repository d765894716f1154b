// The compilers of device code: clang for AMD, and NVRTC or, with host code, nvcc for NVIDIA.
// Each compile is a process of its own.
#pragma once

#include <string>
#include <vector>

#include <algorithm>
#include "harness/target/code.h"

namespace tilefuzz {

inline constexpr const char* kOutputName = "kernel.out";

// A unit of plain C or C++ has no device code, and is the same for every architecture.
inline bool is_for_host_alone(const Code& code) {
  return code.is_unit && (code.name.ends_with(".c") || code.name.ends_with(".cpp"));
}

// `command` is a compiler and its own flags. Adds what compiles the code to an object file.
inline std::vector<std::string> compiling_unit(std::vector<std::string> command, const Code& code) {
  command.insert(command.end(), {"-O1", "-c", "-I."});
  for (const std::string& path : code.include_paths) command.push_back("-I" + path);
  std::ranges::copy_if(code.flags, std::back_inserter(command),
                       [](const std::string& flag) { return flag.starts_with("-D"); });
  command.insert(command.end(), {code.name, "-o", kOutputName});
  return command;
}

struct Toolchain {
  std::string version;                         // For people, and part of the cache key.
  std::map<std::string, std::string> headers;  // Its own, which `command` expects in the current folder.
  // Compiles code.name, in the current folder, to kOutputName.
  std::vector<std::string> (*command)(const Code& code, const std::string& arch);
  Image (*read_output)(const std::string& output) = [](const std::string& output) { return Image{.code = output}; };
};

// These throw CannotCheck, saying what to install.
const Toolchain& find_clang();
const std::string& find_offload_bundler();  // Its path. clang puts device code into host code with it.
const Toolchain& find_nvrtc();
const Toolchain& find_nvcc();
const Toolchain& toolchain_for(const std::string& arch, bool with_host_code = false);

// The process that find_nvrtc's command starts: `tilefuzz __nvrtc SOURCE FLAG...`.
int run_nvrtc(const std::vector<std::string>& arguments);

}  // namespace tilefuzz
