// A user's target, from a file.
#pragma once

#include <tilefuzz/abi.h>

#include "harness/target/target.h"

namespace tilefuzz {

// Whether a TARGET is meant as a path, not as a built-in name.
bool looks_like_path(const std::string& name);

// `name` is what case files will record, and `file` is where it is. Throws BadInput.
Target open_user_target(const std::string& name, const fs::path& place, const std::string& arch_at_import);

// In a host. Throws BadInput.
const tf_target* load_shared_target(const std::string& path, bool on_emulator);

}  // namespace tilefuzz
