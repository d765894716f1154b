#include "fuzz/campaign/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/search/corpus.h"

namespace tilefuzz {
namespace {

constexpr std::array kFileKeys{"case", "evidence", "reproducer"};

void add_once(Json& list, const Json& item) {
  if (list.is_null() || std::ranges::count(list, item) == 0) list.push_back(item);
}

// Adds whole numbers, at any depth.
void add_counts(Json& into, const Json& more) {
  if (more.is_number_integer()) into = (into.is_null() ? 0 : into.get<int64_t>()) + more.get<int64_t>();
  if (!more.is_object()) return;
  if (into.is_null()) into = Json::object();
  for (const auto& [key, value] : more.items()) add_counts(into[key], value);
}

// Runs share build keys. Where one does not list its own, the largest count is all that is sure.
void merge_code(Json& into, const Json& more) {
  Json& code = into["code"];
  std::set<std::string> keys;
  for (const std::string& key : split(code.value("keys", "") + " " + more["code"].value("keys", ""), ' '))
    keys.insert(key);
  keys.erase("");
  code["keys"] = fmt::format("{}", fmt::join(keys, " "));
  std::set<std::string> distinct;
  for (const std::string& key : keys) distinct.insert(key.substr(0, key.find_first_of("is")));
  into["configs"] = std::max({into["configs"], more["configs"], Json(distinct.size())});
  for (const auto& [name, mark] : {std::pair{"instruction_found", 'i'}, std::pair{"use_scratch", 's'}}) {
    const auto marked =
        std::ranges::count_if(keys, [&](const std::string& key) { return key.find(mark) != std::string::npos; });
    code[name] = std::min(into["configs"], std::max({code[name], more["code"][name], Json(marked)}));
  }
  if (more["code"]["most_scratch_bytes"] <= code["most_scratch_bytes"]) return;
  for (const char* name : {"most_scratch_bytes", "most_scratch_in"}) code[name] = more["code"][name];
}

void merge_target(Json& targets, const Json& more) {
  const auto same = std::ranges::find_if(targets, [&](const Json& t) {
    return t["target"] == more["target"] && t["arch"] == more["arch"] && t["execution"] == more["execution"];
  });
  if (same == targets.end()) {
    targets.push_back(more);
    return;
  }
  Json& into = *same;
  if (more["cases"] > into["cases"]) into["median_shape"] = more["median_shape"];
  for (const char* key : {"cases", "failed", "refused", "unrunnable", "unchecked", "skipped", "reasons", "outputs",
                          "left_unchecked", "relations", "values", "corpus"}) {
    if (more.contains(key)) add_counts(into[key], more[key]);
  }
  merge_code(into, more);
  into["seconds"] = std::max(into.value("seconds", 0.0), more.value("seconds", 0.0));
  for (const Json& note : more["notes"]) add_once(into["notes"], note);
}

std::vector<std::set<std::string>> forms_of(const Json& finding) {
  if (finding["signature"].is_null()) return {};
  std::vector<std::set<std::string>> forms{finding["signature"]["conditions"]};
  for (const Json& form : finding.value("other_forms", Json::array())) forms.push_back(form);
  return forms;
}

// As within a campaign: `b` meets the conditions of `a`, and passes once one of them is removed.
bool explains(const Json& a, const Json& b) {
  if (a["id"] == b["id"]) return true;
  if (a["kind"] != b["kind"] || !is_same_target(a["target"], b["target"])) return false;
  for (const auto& wide : forms_of(a)) {
    for (const auto& narrow : forms_of(b)) {
      // A bug with no conditions on one architecture says nothing of another.
      if (std::ranges::includes(narrow, wide) && (!wide.empty() || a["arch"] == b["arch"])) return true;
    }
  }
  return false;
}

class Merger {
 public:
  explicit Merger(fs::path out) : out_(std::move(out)) {}

  void add(const fs::path& folder) {
    const bool was_killed = fs::exists(folder / kProgressFile);
    try {
      Json run = read_summary(folder / (was_killed ? kProgressFile : "summary.json"));
      if (was_killed)
        run["lost"].push_back(
            fmt::format("the campaign in {} was killed, or still runs: what it had found is merged", folder.string()));
      if (run.contains("error"))
        run["lost"].push_back(
            fmt::format("the campaign in {} ended early: {}", folder.string(), run["error"].get<std::string>()));
      add_run(std::move(run), folder);
    } catch (const BadInput& error) {
      summary_["lost"].push_back(error.what());
    }
  }

  Json finish() {
    if (summary_["runs"].empty())
      throw BadInput("there is nothing to merge: " + summary_["lost"][0].get<std::string>());
    note_missing_shards();
    // The fewest conditions first, so that the result does not depend on the folders' order.
    std::ranges::stable_sort(findings_, {}, [](const Json& f) {
      return f["signature"].is_null() ? SIZE_MAX : f["signature"]["conditions"].size();
    });
    for (const Json& finding : findings_) add_finding(finding);
    std::ranges::stable_sort(summary_["findings"].get_ref<Json::array_t&>(), {},
                             [](const Json& f) { return f["found_after_seconds"].get<double>(); });
    return summary_;
  }

 private:
  void add_run(Json run, const fs::path& folder) {
    add_counts(summary_["cases"], run["cases"]);
    summary_["seconds"] = std::max(summary_["seconds"], run["seconds"]);
    Json own{{"folder", folder},
             {"cases", run["cases"]},
             {"seed", run.value("seed", Json())},
             {"shard", run.value("shard", Json())},
             {"interrupted", run.value("interrupted", false)},
             {"of", Json::array()}};
    for (const Json& target : run["targets"]) {
      merge_target(summary_["targets"], target);
      own["of"].push_back(target["target"].get<std::string>() + " on " + target["arch"].get<std::string>());
    }
    for (const Json& each : run.value("runs", Json::array({own}))) summary_["runs"].push_back(each);
    for (const char* key : {"unavailable", "lost"}) {
      for (const Json& sentence : run.value(key, Json::array())) {
        if (!sentence.get<std::string>().starts_with("shard ")) add_once(summary_[key], sentence);
      }
    }
    for (const Json& entry : run.value("known", Json::array())) add_known(entry);
    for (Json& finding : run["findings"]) {
      copy_files(finding, folder);
      findings_.push_back(finding);
    }
  }

  // The first run to have a file of some name keeps it, and its finding is the one that is listed.
  void copy_files(Json& finding, const fs::path& folder) {
    for (const char* key : kFileKeys) {
      if (!finding.value(key, Json()).is_string()) continue;
      const fs::path name = finding[key].get<std::string>();
      const bool is_there = fs::is_regular_file(folder / name);
      if (!is_there && key != kFileKeys[0]) finding[key] = nullptr;
      if (!is_there && key == kFileKeys[0] && !finding.contains("inline_case"))
        summary_["lost"].push_back((folder / name).string() + " is missing");
      if ((!is_there && (finding[key].is_null() || !finding.contains("inline_case"))) || !copied_.insert(name).second)
        continue;
      fs::create_directories((out_ / name).parent_path());
      write_file(out_ / name, is_there ? read_file(folder / name) : dump(finding["inline_case"]));
    }
  }

  void add_known(const Json& entry) {
    Json& known = summary_["known"];
    const auto same = std::ranges::find(known, entry["id"], [](const Json& e) { return e["id"]; });
    if (same == known.end()) {
      known.push_back(entry);
      return;
    }
    const int64_t repeats = same->value("repeats", int64_t{0}) + entry.value("repeats", int64_t{0});
    if ((*same)["status"] != "fails" && entry["status"] != "unchecked") *same = entry;
    (*same)["repeats"] = repeats;
  }

  void add_finding(const Json& finding) {
    Json& findings = summary_["findings"];
    const auto same = std::ranges::find_if(findings, [&](const Json& f) { return explains(f, finding); });
    if (same == findings.end()) {
      findings.push_back(finding);
      return;
    }
    Json& kept = *same;
    kept["repeats"] = kept.value("repeats", int64_t{0}) + finding.value("repeats", int64_t{0}) + 1;
    kept["found_after_seconds"] = std::min(kept["found_after_seconds"], finding["found_after_seconds"]);
    if (kept["case"] != finding["case"]) add_once(kept["other_cases"], finding["case"]);
    if (kept["id"] != finding["id"]) add_once(kept["other_forms"], finding["signature"]["conditions"]);
    for (const Json& form : finding.value("other_forms", Json::array())) add_once(kept["other_forms"], form);
  }

  // Shards belong together where they have the same targets, architectures and count.
  void note_missing_shards() {
    std::map<std::pair<std::string, int64_t>, std::set<int64_t>> sets;
    for (const Json& run : summary_["runs"]) {
      if (!run["shard"].is_null())
        sets[{join_words(run["of"]), run["shard"]["count"]}].insert(run["shard"]["index"].get<int64_t>());
    }
    for (const auto& [set, seen] : sets) {
      const auto& [targets, count] = set;
      for (int64_t index = 1; index <= count; ++index) {
        if (seen.contains(index) || seen.contains(index % count)) continue;
        summary_["lost"].push_back(fmt::format("shard {}/{}{} of {} is missing", index, count,
                                               index == count ? fmt::format(" (or 0/{})", count) : "", targets));
      }
    }
  }

  static Json empty_summary() {
    Json summary = make_summary("merge", 0, Json::array(), Json::array());
    for (const char* key : {"unavailable", "lost", "runs"}) summary[key] = Json::array();
    return summary;
  }

  fs::path out_;
  Json summary_ = empty_summary();
  std::vector<Json> findings_;
  std::set<fs::path> copied_;
};

// Whether `json` has each of `model`'s keys, with a value of the same type. Null stands for any.
bool is_shaped_like(const Json& json, const Json& model) {
  if (!model.is_object())
    return model.is_null() || (model.is_number() ? json.is_number() : json.type() == model.type());
  return json.is_object() && std::ranges::all_of(model.items(), [&](const auto& item) {
           return json.contains(item.key()) && is_shaped_like(json[item.key()], item.value());
         });
}

void check_summary(const Json& summary) {
  const Json list = Json::array();
  const Json object = Json::object();
  const Json whole{{"format", 0}, {"cases", 0}, {"seconds", 0}, {"targets", list}, {"findings", list}};
  const Json code{
      {"instruction_found", 0}, {"use_scratch", 0}, {"most_scratch_bytes", 0}, {"most_scratch_in", nullptr}};
  const Json target{{"target", ""},
                    {"arch", ""},
                    {"execution", ""},
                    {"device", ""},
                    {"model", ""},
                    {"cases", 0},
                    {"configs", 0},
                    {"failed", 0},
                    {"refused", 0},
                    {"unrunnable", 0},
                    {"code", code},
                    {"notes", list},
                    {"median_shape", nullptr},
                    {"relations", object},
                    {"left_unchecked", object},
                    {"outputs", {{"checked", 0}, {"unchecked", 0}}},
                    {"reasons", {{"refused", object}, {"unrunnable", object}, {"unchecked", object}}}};
  const Json finding{{"id", ""},
                     {"kind", ""},
                     {"title", ""},
                     {"target", ""},
                     {"arch", ""},
                     {"execution", ""},
                     {"case", ""},
                     {"signature", nullptr},
                     {"reason", ""},
                     {"detail", ""},
                     {"found_after_seconds", 0}};
  if (!is_shaped_like(summary, whole)) throw BadInput("it is not a summary");
  if (summary["format"] != kSummaryFormat)
    throw BadInput(fmt::format("it has format {}, and this tilefuzz reads only format {}", summary["format"].dump(),
                               kSummaryFormat));
  if (!std::ranges::all_of(summary["targets"], [&](const Json& each) { return is_shaped_like(each, target); }))
    throw BadInput("a target in it is damaged");
  for (const Json& each : summary["findings"]) {
    if (!is_shaped_like(each, finding)) throw BadInput("a finding in it is damaged");
    for (const char* key : kFileKeys) {
      const fs::path name = each.value(key, Json()).is_string() ? each[key].get<std::string>() : "";
      if (name.is_absolute() || std::ranges::count(name, "..") > 0)
        throw BadInput("it names a file outside its folder: " + name.string());
    }
  }
}

}  // namespace

Json read_summary(const fs::path& path) {
  try {
    Json summary = read_json(path, 256);
    check_summary(summary);
    return summary;
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{} cannot be used: {}", path.string(), error.what()));
  } catch (const std::system_error& error) {
    throw BadInput(fmt::format("{} cannot be read: {}", path.string(), error.code().message()));
  }
}

Json merge_runs(const std::vector<fs::path>& folders, const fs::path& out) {
  Merger merger(out);
  for (const fs::path& folder : folders) merger.add(folder);
  return merger.finish();
}

}  // namespace tilefuzz
