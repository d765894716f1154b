// What targets need beside the binary: the Python package, an interpreter, and the runtime shim.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace tilefuzz {

// lib/tilefuzz, and the interpreter that runs Python targets. These throw CannotCheck.
fs::path support_folder();
fs::path find_python();

// Holds the shim under the name of each of CUDA's and HIP's libraries. Throws CannotCheck.
fs::path shim_folder();
// Whatever is loaded later finds the shim in place of those libraries. Throws CannotCheck.
void load_shim();

// The function that the dynamic loader's message says is missing, if it is one of CUDA's or HIP's.
std::optional<std::string> missing_runtime_function(const std::string& message);

}  // namespace tilefuzz
