// The files on disk that device code includes, which belong in its cache key.
#pragma once

#include <optional>
#include <string>

#include "harness/target/code.h"

namespace tilefuzz {

// A hash of every file that the code could include from its include paths, whichever way its #ifs go.
// Nothing where that cannot be known, as when a macro names a file: such code is not cached.
std::optional<std::string> hash_includes(const Code& code);

}  // namespace tilefuzz
