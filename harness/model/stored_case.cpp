#include "harness/model/stored_case.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "harness/model/case_json.h"
#include "harness/model/json_field.h"
#include "harness/model/problem_keys.h"

namespace tilefuzz {
namespace {

// Null where it is left out.
Json section_of(const Json& c, const std::string& key) { return c.contains(key) ? c.at(key) : Json(); }

bool has_usual_value(const Json& problem, const std::string& name) {
  const ProblemKey* key = find_problem_key(name);
  if (key == nullptr) return false;
  const Json& value = problem.at(name);
  if (value.empty() || plain(value) == key->values) return true;
  return !key->follows.empty() && value == section_of(problem, std::string(key->follows));
}

}  // namespace

StoredCase::StoredCase(const Case& c) : json_(std::make_shared<const Json>(to_json(c))) {}

StoredCase StoredCase::from_json(Json file) {
  if (!file.is_object()) JsonField::reading(file).reject("an object");
  file.erase("finding");
  StoredCase c;
  c.json_ = std::make_shared<const Json>(std::move(file));
  return c;
}

StoredCase StoredCase::read_if_there(const fs::path& path) {
  if (!fs::is_regular_file(path)) return {};
  try {
    return from_json(read_json(path, 1));
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("bad case file {}: {}", path.string(), error.what()));
  }
}

const Json& StoredCase::json() const {
  static const Json kNull;
  return empty() ? kNull : *json_;
}

std::string StoredCase::text() const { return dump(json()); }

std::vector<StoredCase::Setting> StoredCase::config() const {
  const Json config = section_of(json(), "config");
  std::vector<Setting> settings;
  for (const auto& [key, value] : config.items()) settings.push_back({.key = key, .value = plain(value)});
  return settings;
}

std::vector<StoredCase::Setting> StoredCase::problem_in_brief() const {
  const Json problem = section_of(json(), "problem");
  std::vector<Setting> settings;
  for (const auto& [key, value] : problem.items()) {
    const bool is_always_shown = key == "a_type" || key == "d_type";
    if (is_always_shown || !has_usual_value(problem, key)) settings.push_back({.key = key, .value = plain(value)});
  }
  return settings;
}

std::vector<std::string> StoredCase::faults() const {
  std::vector<std::string> names;
  for (const Json& fault : section_of(json(), "faults")) names.push_back(plain(fault));
  return names;
}

StoredCase StoredCase::for_corpus() const {
  Json c = json();
  c["faults"] = Json::array();
  c.erase("target_folder");
  return from_json(std::move(c));
}

// In whatever order their keys stand.
bool StoredCase::operator==(const StoredCase& other) const {
  return nlohmann::json(json()) == nlohmann::json(other.json());
}

void transfer(const JsonField& field, StoredCase& c) {
  if (!field.is_reading()) {
    field.write(c.json());
    return;
  }
  if (!field.json().is_object()) field.reject("an object");
  c = StoredCase::from_json(field.json());
}

}  // namespace tilefuzz
