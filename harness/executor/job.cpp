#include "harness/executor/job.h"

#include <fmt/format.h>

#include "harness/system/text.h"

namespace tilefuzz {

Role role_named(const std::string& name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  if (found != kRoleNames.end()) return static_cast<Role>(found - kRoleNames.begin());
  throw BadInput(
      fmt::format("it asks for the tensor '{}'. {}", name, suggest(name, {kRoleNames.begin(), kRoleNames.end()})));
}

}  // namespace tilefuzz
