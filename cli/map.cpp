// The map command, and the list of what it takes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/catalog.h"
#include "cli/commands.h"
#include "fuzz/measure/lane_map.h"
#include "harness/model/evidence.h"
#include "harness/run/output_map.h"
#include "harness/run/session.h"
#include "harness/space/case_file.h"
#include "reports/html.h"
#include "reports/maps.h"

namespace tilefuzz {
namespace {

using kernels::MatrixInstruction;

constexpr double kWatchdogSeconds = 10;

// With the architectures of every entry of that name, in the table's order.
std::vector<std::pair<std::string, std::vector<std::string>>> instruction_names() {
  std::vector<std::pair<std::string, std::vector<std::string>>> names;
  for (const MatrixInstruction& in : kernels::matrix_instructions()) {
    auto found = std::ranges::find(names, in.name, [](const auto& entry) { return entry.first; });
    if (found == names.end()) found = names.insert(found, {in.name, {}});
    const std::vector<std::string> archs = expand_archs(in.archs);
    found->second.insert(found->second.end(), archs.begin(), archs.end());
  }
  return names;
}

std::vector<std::string> archs_of(const std::string& name) {
  std::vector<std::string> near;
  for (const auto& [known, archs] : instruction_names()) {
    if (known == name) return archs;
    if (known.find(name) != std::string::npos && near.size() < 4) near.push_back(known);
  }
  throw BadInput(
      fmt::format("'{}' is neither a case file nor an instruction. {}`tilefuzz list --instructions` lists them.", name,
                  near.empty() ? "" : "Did you mean " + join_words(near, "or") + "? "));
}

DeviceSpec require_device(const Target& target, const std::optional<DeviceSpec>& device, const std::string& what) {
  const std::string obstacle = why_unavailable(target, device);
  if (!obstacle.empty() || !device) throw CannotCheck(fmt::format("{} cannot run: {}", what, obstacle));
  return *device;
}

void add_device(Json& map, const DeviceSpec& device) {
  map.update({{"arch", device.arch}, {"device", device.name()}, {"execution", name_of(device.execution())}});
}

Json map_instruction(const std::string& name, const std::optional<DeviceSpec>& chosen) {
  Target narrowed = open_probe();
  const Target probe = narrowed;
  narrowed.declaration.archs = archs_of(name);
  const DeviceSpec device = require_device(narrowed, chosen ? chosen : choose_device(narrowed), name);
  const auto in = std::ranges::find_if(kernels::matrix_instructions(), [&](const MatrixInstruction& each) {
    return each.name == name && Declaration{.archs = expand_archs(each.archs)}.supports(device.arch);
  });
  Session session(probe, device, kWatchdogSeconds);
  Json map = measure_lane_map(*in, probe_through(session.runner, *in));
  add_device(map, device);
  return map;
}

Json map_case(const CaseFile& file, const std::optional<DeviceSpec>& chosen) {
  constexpr int64_t kMostOutputs = 1 << 18;
  const Target target = open_target(file.target(), file.find_target_file(), arch_at_import({}, file.arch()));
  if (target.declaration.is_library() || (chosen && !chosen->emulated()))
    throw BadInput("only the emulator can say who stored each output, and only of a kernel target");
  const DeviceSpec device =
      require_device(target, chosen ? *chosen : DeviceSpec::find("emu:" + file.arch()), target.name);
  Session session(target, device, kWatchdogSeconds);
  Case c = file.read(session.space);
  c.arch = device.arch;
  if (c.problem.outputs() > kMostOutputs)
    throw BadInput(
        fmt::format("{} has {} outputs, and a map can show 2^18", file.path().string(), c.problem.outputs()));
  Json map{{"format", kEvidenceFormat}, {"target", target.name}};
  map.update(map_outputs(session.runner, c, OutputDetail::whole));
  add_device(map, device);
  return map;
}

}  // namespace

int list_instructions_command(bool as_json) {
  Json all = Json::array();
  for (const auto& [name, archs] : instruction_names()) {
    all.push_back({{"name", name}, {"archs", archs}});
    if (!as_json) fmt::print("{} ({})\n", name, fmt::join(archs, ", "));
  }
  if (as_json) fmt::print("{}", dump(all));
  return kClean;
}

int map_command(const std::string& subject, const std::string& device, const std::string& format) {
  if (format != "text" && format != "tsv" && format != "json" && format != "html") {
    throw BadInput(fmt::format("--format '{}' is not text, tsv, json or html", format));
  }
  const std::optional<DeviceSpec> chosen = device == "auto" ? std::nullopt : std::optional(DeviceSpec::find(device));
  const bool is_case = subject.ends_with(".json") || fs::exists(subject);
  Json map;
  try {
    map = is_case ? map_case(CaseFile(subject), chosen) : map_instruction(subject, chosen);
  } catch (const CaseEnded& ended) {
    throw CannotCheck(fmt::format("{} did not run to its end, and so has no map: {}\n{}", subject, ended.result.reason,
                                  ended.result.detail));
  }
  if (format == "text") fmt::print("{}", (is_case ? render_output_map : render_lane_map)(map));
  if (format == "tsv") fmt::print("{}", (is_case ? render_output_map_tsv : render_lane_map_tsv)(map));
  if (format == "json") fmt::print("{}\n", map.dump());
  if (format == "html") fmt::print("{}", render_map_page(is_case ? "outputs" : "lanes", map));
  if (is_case) return map["wrong"] == 0 ? kClean : kFindings;
  if (map["agrees"].get<bool>()) return kClean;
  fmt::print(stderr, "tilefuzz: the measured map disagrees with the documented layout\n");
  return kFindings;
}

}  // namespace tilefuzz
