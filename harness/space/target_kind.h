// The kinds of target. Code asks what a kind does, so a new one is a row here.
#pragma once

#include <cstdint>

namespace tilefuzz {

enum class TargetKind : uint8_t {
  kernel,         // It gives device code for each build key, and launches it.
  jit_kernel,     // The same, but its code may depend on any key, as Triton's does.
  host_code,      // Its source is built whole, into a shared library that launches the kernels.
  jit_host_code,  // The same, for each case.
  library,        // It has no build, and calls a library.
  gpu_library,    // The same, where the library compiles for each shape and needs a real GPU.
  jit_library,    // Such a library, with a build that gives no code and checks what it can with no GPU.
};

struct TargetTraits {
  bool has_build = false;
  bool builds_each_case = false;  // The build key then only shapes the sweeps.
  bool has_host_code = false;
  bool needs_gpu = false;
};

constexpr TargetTraits traits_of(TargetKind kind) {
  switch (kind) {
    case TargetKind::kernel: return {.has_build = true};
    case TargetKind::jit_kernel: return {.has_build = true, .builds_each_case = true};
    case TargetKind::host_code: return {.has_build = true, .has_host_code = true};
    case TargetKind::jit_host_code: return {.has_build = true, .builds_each_case = true, .has_host_code = true};
    case TargetKind::library: return {};
    case TargetKind::gpu_library: return {.needs_gpu = true};
    case TargetKind::jit_library: return {.has_build = true, .builds_each_case = true, .needs_gpu = true};
  }
  return {};
}

}  // namespace tilefuzz
