#include "harness/model/finding.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include "base/errors.h"
#include "harness/model/json_field.h"

namespace tilefuzz {

bool Scope::has_site(const Site& other) const {
  return site.id == other.id || std::ranges::count(other_sites, other.id) > 0;
}

bool Scope::has_effect(Kind kind) const { return std::ranges::count(effects, name_of(kind)) > 0; }

void Scope::add_effect(Kind kind) {
  if (!has_effect(kind)) effects.emplace_back(name_of(kind));
}

void Finding::set_id(std::string new_id) {
  id = std::move(new_id);
  case_path = fmt::format("findings/{}-{}-{}-{}.json", fs::path(target).stem().string(), arch, name_of(kind), id);
}

void transfer(const JsonField& field, Kind& kind) { field.word(kKindNames, kind); }

void transfer(const JsonField& field, Execution& execution) { field.word(kExecutionNames, execution); }

void transfer(const JsonField& field, StoredSignature& signature) {
  field.optional("version", signature.version, signature.version != 0);
  const JsonField conditions = field.member("conditions");
  if (field.is_reading() && !conditions.json().is_array()) conditions.reject("a list of conditions");
  transfer(conditions, signature.conditions);
}

void transfer(const JsonField& field, Site& site) {
  field.required("id", site.id);
  field.optional("text", site.text);
}

void transfer_scope(const JsonField& field, Scope& scope) {
  field.optional("site", scope.site, !scope.site.empty());
  field.optional("other_sites", scope.other_sites, !scope.other_sites.empty());
  field.optional("measured", scope.measured, scope.measured.has_value());
  field.optional("effects", scope.effects, !scope.effects.empty());
}

static void transfer(const JsonField& field, Finding::Edge& edge) {
  field.required("key", edge.key);
  field.required("fails", edge.fails);
  field.required("passes", edge.passes);
  field.optional("with", edge.with, !edge.with.empty());
}

static void transfer(const JsonField& field, Finding::Diagnosis& diagnosis) {
  field.optional("rule", diagnosis.rule);
  field.optional("table", diagnosis.table);
  field.optional("unfinished", diagnosis.unfinished);
  field.optional("fitted_on", diagnosis.fitted_on);
  field.optional("checked_on", diagnosis.checked_on);
  field.optional("holds_for_case", diagnosis.holds_for_case);
}

// What a case file records of its finding. The rest is in the case itself, or is true of one run only.
static void transfer_observation(const JsonField& field, Finding& finding) {
  field.required("kind", finding.kind);
  field.required("title", finding.title);
  field.required("id", finding.id);
  field.required("execution", finding.execution);
  field.optional("signature", finding.signature);
  transfer_scope(field, finding.scope);
  field.optional("pinned", finding.pinned, !finding.pinned.empty());
  field.optional("shrunk", finding.shrunk);
  field.required("reason", finding.reason);
  field.required("detail", finding.detail);
  field.optional("explanation", finding.why, !finding.why.empty());
  field.optional("left_unchecked", finding.left_unchecked);
  field.optional("boundary", finding.boundary);
  field.optional("diagnosis", finding.diagnosis);
}

void transfer(const JsonField& field, Finding& finding) {
  transfer_observation(field, finding);
  field.required("target", finding.target);
  field.required("arch", finding.arch);
  field.required("found_after_seconds", finding.found_after_seconds);
  field.required("case", finding.case_path);
  field.optional("original_case", finding.original_path, !finding.original_path.empty());
  field.text_or_null("evidence", finding.evidence_path);
  field.text_or_null("reproducer", finding.reproducer_path);
  field.optional("inline_case", finding.inline_case, !finding.inline_case.empty());
  field.optional("repeats", finding.repeats, finding.repeats.has_value());
  field.optional("other_forms", finding.other_forms, finding.repeats || !finding.other_forms.empty());
  field.optional("other_cases", finding.other_case_paths, !finding.other_case_paths.empty());
  field.optional("replayed", finding.replayed_from, !finding.replayed_from.empty());
}

void save_text(const fs::path& path, const std::string& text, const std::string& title) {
  try {
    fs::create_directories(path.parent_path());
    write_file(path, text);
  } catch (const std::system_error& error) {
    throw CannotCheck(fmt::format("{}. The finding is: {}\n{}", error.what(), title, text));
  }
}

void save_finding(const Finding& finding, const fs::path& out) {
  Json file = finding.inline_case.json();
  Finding written = finding;
  transfer_observation(JsonField::writing(file).member("finding"), written);
  save_text(out / finding.case_path, dump(file), finding.title);
}

}  // namespace tilefuzz
