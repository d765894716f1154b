// Gathers the findings that --known names.
#pragma once

#include "harness/model/known_finding.h"

namespace tilefuzz {

// From known.json or summary.json files, findings' case files, or folders of those. Of two with one id, the first is
// kept. Throws BadInput.
std::vector<KnownFinding> read_known(const std::vector<std::string>& paths);

bool is_known(const std::vector<KnownFinding>& known, const std::string& id);

}  // namespace tilefuzz
