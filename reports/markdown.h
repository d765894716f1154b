// A run as Markdown, for a CI job's summary.
#pragma once

#include "base/json_file.h"

namespace tilefuzz {

std::string render_markdown(const Json& summary, const fs::path& out);

}  // namespace tilefuzz
