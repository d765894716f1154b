// A run as Markdown, for a CI job's summary.
#pragma once

#include "harness/model/summary.h"

namespace tilefuzz {

std::string render_markdown(const Summary& summary, const fs::path& out);

}  // namespace tilefuzz
