// Loads host code, with the GPU's runtime or the stand-ins for it.
#pragma once

#include <optional>

#include "harness/runtime/emulated_runtime.h"
#include "harness/system/files.h"

namespace tilefuzz {

// Holds a library under the name of each that is stood in for. Throws CannotCheck.
fs::path stand_ins_folder();

// Whatever is loaded later finds the stand-ins in place of CUDA's and HIP's libraries. Throws CannotCheck.
void load_stand_ins();
// Loads them too. Their calls go to `runtime` from now on.
void attach_stand_ins(EmulatedRuntime& runtime);

// For host code, which is linked against neither. Throws CannotCheck.
void load_real_runtime(DeviceSpec::Api api);

// The function that the loader's message says is missing, if it is one of CUDA's or HIP's.
std::optional<std::string> missing_runtime_function(const std::string& message);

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
