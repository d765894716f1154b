// The lines that ran, and those that did not: in words, for the page, and as an lcov file.
#pragma once

#include "base/files.h"
#include "base/json_file.h"
#include "harness/model/summary.h"

namespace tilefuzz {

// These two are empty where there is nothing to say.
std::string render_line_counts(const Coverage& coverage, bool with_time);
std::string name_lines_never_run(const Coverage& coverage);

// Each file's lines with code, and those around them. Those with the most that never ran come first.
Json source_excerpts(const Coverage& coverage, const fs::path& out);

// In the format of geninfo(1), with a count of 1 for a line that ran. Empty where no line is known.
std::string render_lcov(const Summary& summary, const fs::path& out);

}  // namespace tilefuzz
