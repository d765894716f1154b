#include "harness/space/case_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/aliases.h"
#include "base/errors.h"
#include "base/text.h"
#include "harness/model/size_limits.h"

namespace tilefuzz {
namespace {

constexpr int64_t kLargestSeed = int64_t{1} << 53;  // What any JSON reader keeps exactly.

// "finding" and "note" are for people: what was seen, and why the case is kept.
const std::vector<std::string> kCaseKeys{"format",        "target", "target_folder", "arch",   "fault",
                                         "faults",        "config", "problem",       "inputs", "placement",
                                         "schedule_seed", "runs",   "finding",       "note"};

Value to_value(const Json& json) {
  if (json.is_string()) return parse_value(json.get<std::string>());
  if (json.is_number()) return make_number(json.get<double>());
  if (json.is_boolean()) return int64_t{json.get<bool>()};
  throw BadInput(fmt::format("it is {}, where a number or a word is needed", json.type_name()));
}

// A JSON object that may hold only certain keys.
class Section {
 public:
  Section(const Json& json, std::string name, const std::vector<std::string>& known)
      : json_(with_canonical_keys(json, known)), name_(std::move(name)) {
    if (!json.is_object()) throw BadInput(fmt::format("{} is {}, and should be an object", name_, json.type_name()));
    for (const auto& item : json_.items()) {
      if (std::ranges::find(known, item.key()) != known.end()) continue;
      throw BadInput(fmt::format("{} has no key '{}'. {}", name_, item.key(), suggest(item.key(), known)));
    }
  }

  [[nodiscard]] const Json& json() const { return json_; }

  // Calls `read` with the key's JSON, if it is there.
  template <class Read>
  bool with(const std::string& key, const Read& read) const {
    if (!json_.contains(key)) return false;
    try {
      read(json_[key]);
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("'{}' in {}: {}", key, name_, error.what()));
    }
    return true;
  }

  template <class Integer>
  void integer(const std::string& key, int64_t low, int64_t high, Integer& field) const {
    with(key, [&](const Json& json) {
      const int64_t value = as_integer(to_value(json));
      if (value < low || value > high) throw BadInput(fmt::format("{} is not between {} and {}", value, low, high));
      field = static_cast<Integer>(value);
    });
  }

  template <class Enum>
  void word(const std::string& key, std::span<const std::string_view> names, Enum& field) const {
    with(key, [&](const Json& json) {
      const std::string text = resolve_alias(to_string(to_value(json)), names);
      const auto found = std::ranges::find(names, text);
      if (found == names.end())
        throw BadInput(fmt::format("'{}' is unknown. {}", text, suggest(text, {names.begin(), names.end()})));
      field = static_cast<Enum>(found - names.begin());
    });
  }

 private:
  Json json_;
  std::string name_;
};

const Json& require(const Json& json, const char* key) {
  if (json.contains(key)) return json[key];
  for (const auto& item : json.items()) {
    if (nearest_word(item.key(), {key}))
      throw BadInput(fmt::format("it has the key '{}'. {}", item.key(), suggest(item.key(), {key})));
  }
  throw BadInput(fmt::format("it lacks the key '{}'", key));
}

std::vector<int64_t> read_groups(const Json& json) {
  if (!json.is_array()) throw BadInput("it should list each group's rows, such as [3, 0, 17]");
  std::vector<int64_t> groups;
  for (const Json& rows : json) {
    groups.push_back(as_integer(to_value(rows)));
    if (groups.back() < 0 || groups.back() > INT32_MAX)
      throw BadInput(fmt::format("a group cannot have {} rows", groups.back()));
  }
  return groups;
}

void check_groups(const Problem& p) {
  if (p.groups.empty()) return;
  const int64_t total = std::reduce(p.groups.begin(), p.groups.end());
  if (p.grouping == Grouping::along_m && total != p.m)
    throw BadInput(fmt::format("the groups have {} rows, but m is {}", total, p.m));
  if (p.grouping == Grouping::along_k && total != p.k)
    throw BadInput(fmt::format("the groups share out {} of K, but k is {}", total, p.k));
  if (p.grouping == Grouping::masked && std::ranges::max(p.groups) > p.m)
    throw BadInput(fmt::format("a group has {} rows, but its room, m, is {}", std::ranges::max(p.groups), p.m));
  if (std::ranges::any_of(p.groups, [&](int64_t extent) { return extent % p.group_unit != 0; }))
    throw BadInput(fmt::format("a group is no multiple of group_unit, which is {}", p.group_unit));
}

// A target's own key that has since become the problem's stands in the config of the files that were saved before.
void move_to_problem(Json& config, Json& problem, const Space& space) {
  if (!config.is_object() || !problem.is_object()) return;
  for (const ProblemKey& key : problem_keys()) {
    const std::string name(key.name);
    if (!key.is_optional || !space.is_problem_key(name) || !config.contains(name) || problem.contains(name)) continue;
    problem[name] = config[name];
    config.erase(name);
  }
}

// A key that is left out takes the value that files from before the key existed meant.
Problem read_problem(const Json& json, const Space& space) {
  std::vector<std::string> known{kRoutingSeedKey};
  for (const ProblemKey& key : problem_keys()) known.emplace_back(key.name);
  const Section section(json, "the problem", known);
  for (const char* key : {"m", "n", "k", "a_type"}) require(section.json(), key);

  Problem problem;
  for (const ProblemKey& key : problem_keys()) {
    const bool given = section.with(std::string(key.name), [&](const Json& value) {
      if (key.name == "groups") {
        problem.groups = read_groups(value);
      } else if (!space.is_problem_key(key.name)) {
        key.set(problem, to_value(value));
        if (!key.is_default(problem))
          throw BadInput(fmt::format("{} takes only {}", space.declaration().name, key.values));
      } else {
        const Value written = to_value(value);
        key.set(problem, value.is_string() && is_problem_word(canonical_name(to_string(written)))
                             ? canonical_name(to_string(written))
                             : resolve_value(written, space.keys()[space.index_of(key.name)].domain));
      }
    });
    if (!given)
      key.set(problem, key.follows.empty() ? parse_value(key.values) : find_problem_key(key.follows)->get(problem));
  }
  if (problem.experts.count > 0) section.integer(kRoutingSeedKey, 0, kLargestSeed, problem.experts.seed);
  check_groups(problem);
  return problem;
}

// A key that is left out takes its simplest value, so that a target may gain keys.
std::map<std::string, Value> read_config(const Json& json, const Space& space) {
  std::map<std::string, Value> config;
  std::vector<std::string> known;
  for (const Key& key : space.keys()) {
    if (key.problem_key != nullptr) continue;
    known.push_back(key.name);
    config[key.name] = key.domain.simplest();
  }
  const Section section(json, "the config", known);
  for (auto& entry : config)
    section.with(entry.first, [&](const Json& value) {
      entry.second = resolve_value(to_value(value), space.keys()[space.index_of(entry.first)].domain);
    });
  return config;
}

void read_inputs(const Json& json, Inputs& inputs) {
  const Section section(json, "the inputs",
                        {"encoding", "version", "seed", "digit", "window", "range", "operand_bits", "spare_bits"});
  section.with("version", [&](const Json& json) {
    const int64_t version = as_integer(to_value(json));
    if (version < 1 || version > kEncodingVersion)
      throw BadInput(fmt::format("this tilefuzz knows only versions 1 to {}. Use a later one.", kEncodingVersion));
    inputs.version = static_cast<int>(version);
  });
  section.word("encoding", kEncodingNames, inputs.encoding);
  section.integer("seed", 0, kLargestSeed, inputs.seed);
  section.integer("digit", 0, 1000, inputs.digit);
  section.integer("window", 2, 31, inputs.sizing.accumulator_bits);
  section.integer("operand_bits", 2, 31, inputs.sizing.operand_bits);
  section.integer("spare_bits", 0, 2, inputs.sizing.spare_bits);
  section.with("range",
               [&](const Json& type) { inputs.sizing.range = to_type(canonical_name(to_string(to_value(type)))); });
}

// One name, a list of them, or nothing.
void read_faults(const Json& json, const Declaration& declaration, std::vector<std::string>& faults) {
  std::vector<std::string> known;
  known.reserve(declaration.faults.size());
  for (const auto& fault : declaration.faults) known.push_back(fault.first);
  for (const Json& entry : json) {
    const std::string name = resolve_alias(to_string(to_value(entry)), known);
    if (name.empty() || std::ranges::find(faults, name) != faults.end()) continue;
    if (!declaration.faults.contains(name))
      throw BadInput(fmt::format("{} has no fault '{}'. {}", declaration.name, name, suggest(name, known)));
    faults.push_back(name);
  }
}

template <class Body>
auto naming(const fs::path& path, const Body& body) {
  try {
    return body();
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("bad case file {}: {}", path.string(), error.what()));
  } catch (const std::system_error& error) {
    throw BadInput(fmt::format("cannot read the case file {}: {}", path.string(), error.code().message()));
  }
}

}  // namespace

CaseFile::CaseFile(const fs::path& path) : path_(path) {
  naming(path, [&] { read_header(read_json(path, 1)); });
}

CaseFile::CaseFile(const Json& json, fs::path path) : path_(std::move(path)) {
  naming(path_, [&] { read_header(json); });
}

void CaseFile::read_header(const Json& json) {
  json_ = std::make_shared<const Json>(with_canonical_keys(json, kCaseKeys));
  if (!json_->is_object()) throw BadInput(fmt::format("it holds {}, and should hold an object", json_->type_name()));
  const Value format = to_value(require(*json_, "format"));
  if (format != Value(int64_t{kCaseFormat})) {
    throw BadInput(
        fmt::format("it has format {}, and this tilefuzz reads only format {}", to_string(format), kCaseFormat));
  }
  target_ = to_string(to_value(require(*json_, "target")));
  arch_ = canonical_name(to_string(to_value(require(*json_, "arch"))));
}

std::string CaseFile::finding_id() const {
  const Json finding = json_->value("finding", Json());
  return finding.is_object() && finding.value("id", Json()).is_string() ? finding["id"] : "";
}

fs::path CaseFile::find_target_file() const {
  const auto [name, test] = split_test_name(target_);
  if (!name.has_extension()) return name;
  std::vector<fs::path> places{name};
  for (fs::path folder = fs::absolute(path_).lexically_normal(); folder.has_relative_path();) {
    folder = folder.parent_path();
    places.push_back(folder / name);
  }
  if (const Json& folder = json_->value("target_folder", Json()); folder.is_string())
    places.push_back(folder.get<std::string>() / name.filename());
  std::error_code ignored;
  const auto found = std::ranges::find_if(places, [&](const fs::path& place) { return fs::exists(place, ignored); });
  return (found == places.end() ? name : fs::absolute(*found).lexically_normal()).string() + test;
}

bool CaseFile::names_inputs_version() const { return json_->contains(Json::json_pointer("/inputs/version")); }

Case CaseFile::read(const Space& space) const {
  return naming(path_, [&] {
    const Section section(*json_, "the case", kCaseKeys);
    Case c{.target = target_, .arch = space.arch()};
    Json config = json_->value("config", Json()).is_null() ? Json::object() : (*json_)["config"];
    Json problem = require(*json_, "problem");
    move_to_problem(config, problem, space);
    c.config = read_config(config, space);
    c.problem = read_problem(problem, space);
    // A file that names no version keeps its inputs too. None could be so large before version 2.
    c.inputs.version = check_host_size(c.problem).empty() ? 1 : 2;
    if (const std::string excess = check_size_for_any_inputs(c.problem); !excess.empty())
      throw BadInput("the problem is too large: " + excess);
    const Point point = space.point_of(c);
    if (const std::string why = space.why_illegal(point); !why.empty()) throw BadInput("the case is not legal: " + why);

    c.inputs.sizing = Sizing::of(space.numerics_at(point, c.problem));
    if (json_->contains("inputs")) read_inputs((*json_)["inputs"], c.inputs);
    if (const std::string excess = check_size(c); !excess.empty())
      throw BadInput("the problem is too large: " + excess);
    for (const char* key : {"fault", "faults"}) {
      section.with(key, [&](const Json& faults) { read_faults(faults, space.declaration(), c.faults); });
    }
    section.word("placement", kPlacementNames, c.placement);
    section.integer("schedule_seed", 0, kLargestSeed, c.schedule_seed);
    section.integer("runs", 1, 10'000, c.runs);
    return c;
  });
}

std::vector<fs::path> find_case_files(const fs::path& folder) {
  constexpr std::array kOtherFiles{"summary.json", "known.json", "progress.json"};
  constexpr std::array kOtherFolders{"evidence", "originals", "hazards", "stuck"};
  std::vector<fs::path> files;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const fs::path& path = entry.path();
      const bool is_other_output =
          std::ranges::count(kOtherFiles, path.filename()) > 0 ||
          (std::ranges::count(kOtherFolders, path.parent_path().filename()) > 0 &&
           (fs::exists(path.parent_path() / "../findings") || fs::exists(path.parent_path() / "../summary.json")));
      if (!entry.is_directory() && canonical_name(path.extension().string()) == ".json" && !is_other_output)
        files.push_back(path);
    }
  } catch (const fs::filesystem_error& error) {
    throw BadInput(fmt::format("cannot read the folder {}: {}", folder.string(), error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace tilefuzz
