#include "harness/model/evidence.h"

#include <nlohmann/json.hpp>

#include "base/errors.h"

namespace tilefuzz {

void save_evidence(const Json& recording, const Json& outputs, Finding& finding, const fs::path& out) {
  Json evidence{{"format", kEvidenceFormat}};
  if (!recording.is_null()) evidence["recording"] = recording;
  if (!outputs.is_null()) evidence["outputs"] = outputs;

  const std::string stem = fs::path(finding.case_path).stem();
  finding.evidence_path = "evidence/" + stem + ".json";
  if (recording.contains("extension"))
    finding.reproducer_path = "reproducers/" + stem + recording["extension"].get<std::string>();
  try {
    fs::create_directories(out / "evidence");
    write_file(out / finding.evidence_path, evidence.dump(-1, ' ', false, Json::error_handler_t::replace));
  } catch (const std::system_error& error) {
    throw CannotCheck(error.what());
  }
}

Json read_evidence(const Finding& finding, const fs::path& out) {
  const fs::path path = out / finding.evidence_path;
  if (!fs::is_regular_file(path)) return Json::object();
  const Json evidence = Json::parse(read_file(path), nullptr, false, true);
  return evidence.is_object() ? evidence : Json::object();
}

}  // namespace tilefuzz
