// summary.json and progress.json.
#pragma once

#include "harness/model/summary.h"

namespace tilefuzz {

// Throws BadInput, naming the file and the key.
Summary read_summary(const fs::path& path);
// Throws std::system_error.
void write_summary(const Summary& summary, const fs::path& path);

// As its file holds it, for the report's script.
Json to_json(Summary summary);

}  // namespace tilefuzz
