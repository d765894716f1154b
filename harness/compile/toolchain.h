// The compilers of device code: clang for AMD, and NVRTC or, with host code, nvcc for NVIDIA.
// Each compile is a process of its own.
#pragma once

#include <string>
#include <vector>

#include "harness/target/code.h"

namespace tilefuzz {

struct Toolchain {
  std::string version;                         // For people, and part of the cache key.
  std::map<std::string, std::string> headers;  // Its own, which `command` expects in the current folder.
  // Compiles code.name, in the current folder, to kOutputName.
  std::vector<std::string> (*command)(const Code& code, const std::string& arch);
  Image (*read_output)(const std::string& output) = [](const std::string& output) { return Image{.code = output}; };
};

inline constexpr const char* kOutputName = "kernel.out";

// These throw CannotCheck, saying what to install.
const Toolchain& find_clang();
const std::string& find_offload_bundler();  // Its path. clang puts device code into host code with it.
const Toolchain& find_nvrtc();
const Toolchain& find_nvcc();
const Toolchain& toolchain_for(const std::string& arch, bool with_host_code = false);

// The process that find_nvrtc's command starts: `tilefuzz __nvrtc SOURCE FLAG...`.
int run_nvrtc(const std::vector<std::string>& arguments);

}  // namespace tilefuzz
