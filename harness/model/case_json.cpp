#include "harness/model/case_json.h"

#include <nlohmann/json.hpp>

#include "harness/model/problem_keys.h"

namespace tilefuzz {

Json to_json(const Value& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Json to_json(const Case& c) {
  Json config = Json::object();
  for (const auto& [name, value] : c.config) config[name] = to_json(value);
  Json problem{{"m", c.problem.m}, {"n", c.problem.n}, {"k", c.problem.k}};
  for (const ProblemKey& key : problem_keys()) {
    if (key.is_optional && key.is_default(c.problem)) continue;
    // A lesser key that equals the one that it follows is left out, so that editing that one is enough.
    const bool lesser = !key.follows.empty() && key.follows != "a_type";
    if (lesser && key.get(c.problem) == find_problem_key(key.follows)->get(c.problem)) continue;
    problem[std::string(key.name)] = to_json(key.get(c.problem));
  }
  problem["groups"] = c.problem.groups;
  if (c.problem.experts.count > 0) problem[kRoutingSeedKey] = c.problem.experts.seed;
  Json json{{"format", kCaseFormat},
            {"target", c.target},
            {"arch", c.arch},
            {"faults", c.faults},
            {"config", config},
            {"problem", problem},
            {"inputs",
             {{"encoding", kEncodingNames[static_cast<size_t>(c.inputs.encoding)]},
              {"version", c.inputs.version},
              {"seed", c.inputs.seed},
              {"digit", c.inputs.digit},
              {"window", c.inputs.sizing.accumulator_bits},
              {"range", format_of(c.inputs.sizing.range).name},
              {"operand_bits", c.inputs.sizing.operand_bits},
              {"spare_bits", c.inputs.sizing.spare_bits}}},
            {"placement", kPlacementNames[static_cast<size_t>(c.placement)]},
            {"schedule_seed", c.schedule_seed},
            {"runs", c.runs}};
  if (!c.target_folder.empty() && fs::path(c.target).has_extension()) json["target_folder"] = c.target_folder;
  return json;
}

}  // namespace tilefuzz
