// Which targets a campaign runs, on which devices, and with which pins and seeded faults.
#pragma once

#include "cli/commands.h"
#include "fuzz/campaign/campaign.h"

namespace tilefuzz {

struct Plan {
  std::vector<Subject> subjects;
  std::vector<std::string> unavailable;  // A sentence for each named target that cannot run.
};

// Throws BadInput, or CannotCheck where no target can run.
Plan make_plan(const FuzzOptions& given);

}  // namespace tilefuzz
