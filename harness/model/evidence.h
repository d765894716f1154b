// A finding's evidence: the recording that its reproducer is made from, and a map of its outputs. Both go to templates
// and to the report's script as they are, and so stay JSON.
#pragma once

#include "harness/model/finding.h"

namespace tilefuzz {

constexpr int kEvidenceFormat = 1;

// `recording` and `outputs` may each be null. Sets the finding's evidence and reproducer paths; whoever reports the
// finding writes the reproducer. Throws CannotCheck.
void save_evidence(const Json& recording, const Json& outputs, Finding& finding, const fs::path& out);

// An empty object where the finding has none, or its file is absent or damaged.
Json read_evidence(const Finding& finding, const fs::path& out);

}  // namespace tilefuzz
