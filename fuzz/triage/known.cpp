#include "fuzz/triage/known.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/aliases.h"
#include "base/errors.h"
#include "base/text.h"
#include "fuzz/campaign/tally.h"
#include "fuzz/triage/signature.h"
#include "harness/space/case_file.h"

namespace tilefuzz {
namespace {

// With the value of each that is left out.
const Json& entry_keys() {
  static const Json kKeys{{"id", ""},
                          {"title", ""},
                          {"note", ""},
                          {"kind", ""},
                          {"target", ""},
                          {"arch", ""},
                          {"signature", nullptr},
                          {"other_forms", Json::array()},
                          {"inline_case", nullptr}};
  return kKeys;
}

std::vector<std::string> keys_of(const Json& object) {
  std::vector<std::string> keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  return keys;
}

void require_format(const Json& file, int ours) {
  const Json format = file.value("format", Json(ours));
  if (format != ours && format != std::to_string(ours))
    throw BadInput(fmt::format("it has format {}, and this tilefuzz reads only format {}", format.dump(), ours));
}

void require_conditions(const Json& conditions) {
  if (!conditions.is_array() || !std::ranges::all_of(conditions, &Json::is_string))
    throw BadInput(fmt::format("{} should be a list of conditions", conditions.dump().substr(0, 80)));
}

// A summary's findings have many more keys, and are not written by hand.
Json read_entry(const Json& written, bool by_hand) {
  const std::vector<std::string> keys = keys_of(entry_keys());
  const Json given = written.is_object() ? with_canonical_keys(written, keys) : Json{{"id", written}};
  Json entry = entry_keys();
  for (const auto& [key, value] : given.items()) {
    if (!entry.contains(key) && by_hand && !given.contains("case"))
      throw BadInput(fmt::format("a finding has no key '{}'. {}", key, suggest(key, keys)));
    if (!entry.contains(key) || value.is_null()) continue;
    const Json::value_t wanted = entry[key].is_null() ? Json::value_t::object : entry[key].type();
    if (value.type() != wanted)
      throw BadInput(
          fmt::format("a finding's '{}' is {}, and should be {}", key, value.type_name(), Json(wanted).type_name()));
    entry[key] = value;
  }
  const std::string id = canonical_name(trim(entry["id"].get<std::string>()));
  if (id.size() != kIdDigits || id.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw BadInput(fmt::format("'{}' is not a finding's id, which has {} hexadecimal digits", id, kIdDigits));
  entry["id"] = id;
  if (!entry["signature"].is_null()) require_conditions(entry["signature"].value("conditions", Json()));
  for (const Json& form : entry["other_forms"]) require_conditions(form);
  return entry;
}

// The first release's summaries name a finding's case file, and do not hold it.
void add_case_from_disk(const Json& finding, const fs::path& folder, Json& entry) {
  if (!entry["inline_case"].is_null() || !finding.is_object() || !finding.value("case", Json()).is_string()) return;
  const fs::path path = folder / finding["case"].get<std::string>();
  if (!fs::is_regular_file(path)) return;
  entry["inline_case"] = read_json(path, 1);
  entry["inline_case"].erase("finding");
}

std::vector<Json> read_entries(const fs::path& path, bool in_folder) {
  Json file = read_json(path, 256);
  if (file.is_array()) file = {{"known", file}};
  if (!file.is_object()) throw BadInput(fmt::format("it holds {}, and should hold an object", file.type_name()));
  file = with_canonical_keys(file, {"format", "known", "findings"});
  if (file.contains("problem")) {
    if (!file.value("finding", Json()).is_object()) {
      if (in_folder) return {};
      throw BadInput("it is a case that records no finding. `tilefuzz minimize` writes one that does.");
    }
    Json finding = file["finding"];
    file.erase("finding");
    for (const char* key : {"target", "arch", "note"}) finding[key] = file.value(key, Json());
    finding["inline_case"] = file;
    return {read_entry(finding, false)};
  }
  if (!file.contains("known") && !file.contains("findings"))
    throw BadInput("it has no list named 'known' or 'findings'. Give it a run's known.json or summary.json.");
  const bool is_summary = file.contains("targets");
  require_format(file, is_summary ? kSummaryFormat : kKnownFormat);
  std::vector<Json> entries;
  for (const char* list : {"known", "findings"}) {
    const Json findings = file.value(list, Json::array());
    if (!findings.is_array())
      throw BadInput(fmt::format("its '{}' is {}, and should be a list", list, findings.type_name()));
    for (const Json& finding : findings) {
      if (is_summary && finding.is_object() && finding.value("status", Json()) == "passes") continue;
      add_case_from_disk(finding, path.parent_path(), entries.emplace_back(read_entry(finding, !is_summary)));
    }
  }
  return entries;
}

}  // namespace

Json read_known(const std::vector<std::string>& paths) {
  Json known = Json::array();
  for (const fs::path given : paths) {
    const bool is_folder = fs::is_directory(given);
    for (const fs::path& path : is_folder ? find_case_files(given) : std::vector{given}) {
      try {
        for (Json& entry : read_entries(path, is_folder)) {
          if (find_known(known, entry["id"], nullptr) == nullptr) known.push_back(std::move(entry));
        }
      } catch (const BadInput& error) {
        throw BadInput(fmt::format("bad file of known findings {}: {}", path.string(), error.what()));
      } catch (const std::system_error& error) {
        throw BadInput(fmt::format("cannot read the known findings {}: {}", path.string(), error.code().message()));
      }
    }
  }
  return known;
}

Json known_after(const Json& summary) {
  Json known = Json::array();
  for (const char* list : {"known", "findings"}) {
    for (const Json& finding : summary.value(list, Json::array())) {
      if (finding.value("status", "") != "passes") known.push_back(read_entry(finding, false));
    }
  }
  return {{"format", kKnownFormat}, {"known", known}};
}

Json* find_known(Json& known, const std::string& id, const Json& c) {
  for (Json& entry : known) {
    if (entry["id"] == id || (!c.is_null() && entry["inline_case"] == c)) return &entry;
  }
  return nullptr;
}

}  // namespace tilefuzz
