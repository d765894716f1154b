// What the shim's functions for CUDA and for HIP share. Every call is done by the time that it returns.
#pragma once

#include <functional>
#include <string>

#include "emulator/runtime/emulated_runtime.h"
#include "emulator/runtime/shim/layouts.h"

#define TILEFUZZ_EXPORT extern "C" __attribute__((visibility("default")))

// One function under two names. Parameters that it does not need are left off its end.
// NOLINTBEGIN(bugprone-macro-parentheses)
// `kIsCuda` tells the body which it is.
#define TWO_NAMES(cuda, hip, parameters, ...)        \
  TILEFUZZ_EXPORT auto cuda parameters {             \
    [[maybe_unused]] constexpr bool kIsCuda = true;  \
    __VA_ARGS__;                                     \
  }                                                  \
  TILEFUZZ_EXPORT auto hip parameters {              \
    [[maybe_unused]] constexpr bool kIsCuda = false; \
    __VA_ARGS__;                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace tilefuzz::shim {

// The handle that either API gives for a kernel.
struct Function {
  const void* image;
  std::string name;
  std::optional<uint64_t> most_dynamic_shared;  // Where the host code has opted in.
  bool allows_large_clusters = false;
};

// Runs `work` under a lock, and keeps its error for the API's GetLastError.
int with_runtime(const std::function<int(EmulatedRuntime&)>& work);
int status();
int lack(const char* what);
// For the Python package. In a program of its own, a failure then fails only the call that had it, and the exit code.
void serve_python();
bool serves_python();
std::optional<emu::Stop> take_failure();
uint64_t count_launches();
int take_last_error(bool clears);
const char* error_name(int error);

// Of the emulated architecture. With none, or the other vendor's, there is no device.
struct Devices {
  int count = 0;
  std::string arch;
  Gpu gpu;
};
Devices describe(bool is_nvidia);
int count_devices(bool is_nvidia, int* count);

// Kernels that host code registers are known by their stubs' addresses.
Function* add_function(const void* image, const char* name, const void* stub = nullptr);
Function* function_of(const void* stub);

int allocate(void** pointer, size_t bytes);
int allocate_host(void** pointer, size_t bytes);
int copy(void* to, const void* from, size_t bytes);
int fill(const void* at, int value, size_t bytes);
int set_function_attribute(Function* function, int attribute, int value);
// `extra` is as in cuLaunchKernel.
int launch(const Function* function, Extent grid, Extent block, size_t shared_bytes, void** parameters,
           void** extra = nullptr, std::span<const gpu::LaunchAttribute> attributes = {});

}  // namespace tilefuzz::shim
