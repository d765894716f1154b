#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/json_file.h"
#include "cli/catalog.h"
#include "cli/commands.h"

namespace tilefuzz {

int list_command(bool as_json) {
  Json all = Json::array();
  for (const std::string& name : builtin_names()) {
    const Target target = open_target(name);
    const std::optional<DeviceSpec> device = choose_device(target);
    const std::string obstacle = why_unavailable(target, device);
    Json faults = Json::array();
    for (const auto& fault : target.declaration.faults) faults.push_back(fault.first);
    all.push_back({{"name", name},
                   {"archs", target.declaration.known_archs()},
                   {"faults", faults},
                   {"available", obstacle.empty()}});
    if (as_json) continue;

    fmt::print("{} ({}): {}\n", name, fmt::join(target.declaration.archs, ", "),
               obstacle.empty() && device ? "runs here on " + device->name() : "cannot run here: " + obstacle);
    for (const auto& [fault, patch] : target.declaration.faults)
      fmt::print("  --fault {:<20} {}\n", fault, patch.substr(0, patch.find('\n')));
  }
  if (as_json) fmt::print("{}", dump(all));
  return kClean;
}

}  // namespace tilefuzz
