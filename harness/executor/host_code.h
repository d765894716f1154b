// Loads host code, with the GPU's runtime or the shim for it.
#pragma once

#include <optional>

#include "base/files.h"
#include "emulator/runtime/emulated_runtime.h"
#include "harness/device/device.h"

namespace tilefuzz {

// Loads the shim, whose calls go to `runtime` from now on. Throws CannotCheck.
void attach_shim(EmulatedRuntime& runtime, bool is_host_code);

// For host code, which is linked against neither. Throws CannotCheck.
void load_real_runtime(DeviceSpec::Api api);

// A shared library that was built from a target's source. It stays loaded.
class HostCode {
 public:
  explicit HostCode(std::string_view library);

  // Calls `int function(const void* arguments, const char** message)`. Throws CaseEnded unless that returns 0.
  void call(const char* function, std::span<const std::byte> arguments) const;

 private:
  Descriptor file_ = Descriptor::anonymous_file();
  void* handle_;
};

}  // namespace tilefuzz
