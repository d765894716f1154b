// Compiled code on disk, named by a hash of all that went into it. The folder may be moved, shared or deleted.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace tilefuzz {

// TILEFUZZ_CACHE, or else tilefuzz under the user's cache folder.
fs::path cache_folder();

// TILEFUZZ_CACHE_SIZE, in bytes. Throws BadInput.
uint64_t cache_limit();
// Removes the entries that were used longest ago, down to the limit.
void trim_cache();

// Nothing for an entry that is absent or damaged.
std::optional<std::string> read_cache(const std::string& key);

// A cache that cannot be written only costs time, so this says so once and goes on.
void write_cache(const std::string& key, const std::string& content);

}  // namespace tilefuzz
