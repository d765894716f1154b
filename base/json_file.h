// JSON that people may have written or edited.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/files.h"

namespace tilefuzz {

using Json = nlohmann::ordered_json;

// With a byte-order mark or comments, but no repeated key. Throws BadInput, with a message that begins "it".
Json parse_json(const std::string& text);
// The same. A file that cannot be read is a std::system_error.
Json read_json(const fs::path& path, uintmax_t most_mebibytes);

// An object's keys in our own letter case. Throws BadInput where two are then the same.
Json with_canonical_keys(const Json& object, const std::vector<std::string>& known);

// Indented, with a final newline. Text that is not UTF-8, such as a tool's output, is mended.
std::string dump(const Json& json);

}  // namespace tilefuzz
