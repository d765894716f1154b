#include "harness/model/known_finding.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/aliases.h"
#include "base/errors.h"
#include "base/text.h"
#include "harness/model/json_field.h"
#include "harness/model/summary.h"

namespace tilefuzz {
namespace {

const std::vector<std::string>& entry_keys() {
  static const std::vector<std::string> kKeys = [] {
    Json entry;
    KnownFinding blank{.scope = {.site = {.id = " "}, .other_sites = {""}, .measured = Measured{}, .effects = {""}}};
    transfer(JsonField::writing(entry), blank);
    return JsonField::reading(entry).open_object();
  }();
  return kKeys;
}

// An entry may be an id alone, and have its keys in any letter case.
Json in_full(const Json& entry) {
  return entry.is_object() ? with_canonical_keys(entry, entry_keys()) : Json{{"id", entry}};
}

void reject_unknown_keys(const JsonField& entry) {
  for (const std::string& key : entry.open_object()) {
    if (std::ranges::count(entry_keys(), key) == 0)
      throw BadInput(fmt::format("a finding has no key '{}'. {}", key, suggest(key, entry_keys())));
  }
}

KnownFinding read_entry(const JsonField& entry) {
  KnownFinding known;
  transfer(entry, known);
  known.id = canonical_name(trim(known.id));
  if (known.id.size() != kIdDigits || known.id.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw BadInput(fmt::format("'{}' is not a finding's id, which has {} hexadecimal digits", known.id, kIdDigits));
  return known;
}

KnownFinding read_from_case_file(const Json& file) {
  const JsonField root = JsonField::reading(file);
  const Json finding = in_full(root.member("finding").json());
  KnownFinding known = read_entry(JsonField::reading(finding, "finding"));
  root.optional("target", known.target);
  root.optional("arch", known.arch);
  root.optional("note", known.note);
  known.inline_case = StoredCase::from_json(file);
  return known;
}

// Only what recognises a finding is read, so that a summary which people have cut down will do.
void read_list(const Json& file, const std::string& name, const fs::path& folder, std::vector<KnownFinding>& known) {
  if (!file.contains(name)) return;
  const bool is_summary = file.contains("targets");
  const JsonField list = JsonField::reading(file).member(name);
  for (size_t i = 0; i < list.open_list(0); ++i) {
    const Json json = in_full(list.item(i).json());
    const JsonField entry = JsonField::reading(json, fmt::format("{}[{}]", name, i));
    KnownStatus status = KnownStatus::unchecked;
    if (is_summary) entry.optional("status", status);
    if (status == KnownStatus::passes) continue;

    // One that was copied from a summary has many more keys, and names its case file.
    std::string case_path;
    entry.optional("case", case_path);
    if (!is_summary && !json.contains("case")) reject_unknown_keys(entry);
    KnownFinding& finding = known.emplace_back(read_entry(entry));
    if (finding.inline_case.empty()) finding.inline_case = StoredCase::read_if_there(folder / case_path);
  }
}

}  // namespace

KnownFinding KnownFinding::of(const Finding& finding) {
  return {.id = finding.id,
          .title = finding.title,
          .kind_name = std::string(name_of(finding.kind)),
          .target = finding.target,
          .arch = finding.arch,
          .signature = finding.signature,
          .other_forms = finding.other_forms,
          .scope = finding.scope,
          .inline_case = finding.inline_case};
}

std::optional<Kind> KnownFinding::kind() const {
  const auto* found = std::ranges::find(kKindNames, kind_name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kKindNames.begin());
}

void transfer(const JsonField& field, KnownStatus& status) { field.word(kKnownStatusNames, status); }

void transfer(const JsonField& field, KnownFinding& known) {
  field.required("id", known.id);
  field.optional("title", known.title);
  field.optional("note", known.note);
  field.optional("kind", known.kind_name);
  field.optional("target", known.target);
  field.optional("arch", known.arch);
  field.optional("signature", known.signature);
  field.optional("other_forms", known.other_forms);
  transfer_scope(field, known.scope);
  field.optional("inline_case", known.inline_case);
}

// One that was found again has all of a finding's keys as well.
void transfer(const JsonField& field, KnownOutcome& outcome) {
  if (field.is_reading() ? field.has("case") : outcome.found_again.has_value()) transfer(field, outcome.found_again);
  transfer(field, outcome.known);
  field.optional("repeats", outcome.repeats, outcome.repeats.has_value());
  field.required("status", outcome.status);
  field.optional("why", outcome.why_unchecked, outcome.status == KnownStatus::unchecked);
}

std::optional<std::vector<KnownFinding>> read_known_file(const fs::path& path) {
  Json file = read_json(path, 256);
  if (file.is_array()) file = {{"known", file}};
  if (!file.is_object()) JsonField::reading(file).reject("an object");
  file = with_canonical_keys(file, {"format", "known", "findings"});
  if (file.contains("problem")) {
    if (!file.value("finding", Json()).is_object()) return std::nullopt;
    return std::vector{read_from_case_file(file)};
  }
  if (!file.contains("known") && !file.contains("findings"))
    throw BadInput("it has no list named 'known' or 'findings'. Give it a run's known.json or summary.json.");
  require_format(file, file.contains("targets") ? kSummaryFormat : kKnownFormat);
  std::vector<KnownFinding> known;
  for (const char* list : {"known", "findings"}) read_list(file, list, path.parent_path(), known);
  return known;
}

void write_known_file(std::vector<KnownFinding> known, const fs::path& path) {
  Json file{{"format", kKnownFormat}};
  JsonField::writing(file).required("known", known);
  write_file(path, dump(file));
}

}  // namespace tilefuzz
