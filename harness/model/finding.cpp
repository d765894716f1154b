#include "harness/model/finding.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"

namespace tilefuzz {

std::string Finding::path() const {
  return fmt::format("findings/{}-{}-{}-{}.json", fs::path(c.target).stem().string(), c.arch, name_of(result.kind), id);
}

Json Finding::summary() const {
  Json json{{"kind", name_of(result.kind)},
            {"title", title},
            {"case", path()},
            {"found_after_seconds", std::round(found_after_seconds * 100) / 100},
            {"id", id},
            {"target", c.target},
            {"arch", c.arch},
            {"execution", execution},
            {"signature", nullptr},
            {"shrunk", shrunk},
            {"reason", result.reason},
            {"detail", result.detail},
            {"left_unchecked", left_unchecked}};
  if (signature_version != 0) json["signature"] = {{"version", signature_version}, {"conditions", conditions}};
  json["boundary"] = Json::array();
  for (const Edge& edge : boundary)
    json["boundary"].push_back({{"key", edge.key}, {"fails", edge.fails}, {"passes", edge.passes}});
  json["diagnosis"] = !diagnosis ? Json()
                                 : Json{{"rule", diagnosis->rule},
                                        {"table", diagnosis->table},
                                        {"unfinished", diagnosis->unfinished},
                                        {"fitted_on", diagnosis->fitted_on},
                                        {"checked_on", diagnosis->checked_on}};
  json["evidence"] = evidence_path.empty() ? Json() : Json(evidence_path);
  json["reproducer"] = reproducer_path.empty() ? Json() : Json(reproducer_path);
  json["inline_case"] = to_json(c);
  return json;
}

void Finding::save(const fs::path& out) const {
  Json json = to_json(c);
  json["finding"] = summary();
  for (const char* key : {"case", "found_after_seconds", "target", "arch", "evidence", "reproducer", "inline_case"})
    json["finding"].erase(key);
  try {
    fs::create_directories((out / path()).parent_path());
    write_file(out / path(), dump(json));
  } catch (const std::system_error& error) {
    throw CannotCheck(fmt::format("{}. The finding is: {}\n{}", error.what(), title, dump(json)));
  }
}

void Finding::save_evidence(const fs::path& out, const Json& evidence) {
  const std::string stem = fs::path(path()).stem();
  evidence_path = "evidence/" + stem + ".json";
  const std::string extension = evidence.value("recording", Json::object()).value("extension", "");
  if (!extension.empty()) reproducer_path = "reproducers/" + stem + extension;
  try {
    fs::create_directories(out / "evidence");
    write_file(out / evidence_path, evidence.dump(-1, ' ', false, Json::error_handler_t::replace));
  } catch (const std::system_error& error) {
    throw CannotCheck(error.what());
  }
}

}  // namespace tilefuzz
