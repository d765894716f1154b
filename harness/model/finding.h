// A finding: one bug, with the case that shows it. docs/formats.md describes how it is stored.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/execution.h"
#include "harness/model/measured.h"
#include "harness/model/result.h"
#include "harness/model/stored_case.h"

namespace tilefuzz {

constexpr size_t kIdDigits = 12;

struct StoredSignature {
  int64_t version = 0;
  Conditions conditions;

  bool operator==(const StoredSignature&) const = default;
};

// What later failures are compared with, to tell whether they are a listed finding again.
struct Scope {
  Site site;                             // A race or a stray access is known by this alone.
  std::vector<std::string> other_sites;  // The ids of those of its kind that a replay saw beside it.
  std::optional<Measured> measured;      // Any other failure is known by this.
  std::vector<std::string> effects;      // The other kinds of failure that it was seen to cause.

  [[nodiscard]] bool has_site(const Site& other) const;
  [[nodiscard]] bool has_effect(Kind kind) const;
  void add_effect(Kind kind);

  bool operator==(const Scope&) const = default;
};

struct Finding {
  // One key's value in the case, and the nearest at which it passes.
  struct Edge {
    std::string key;
    std::string fails;
    std::string passes;
    Named<std::string> with;  // The other keys that the rules then change.

    bool operator==(const Edge&) const = default;
  };
  struct Diagnosis {
    std::vector<std::string> rule;  // Empty where none fits.
    std::vector<std::string> table;
    std::string fitted_on;
    std::string checked_on;
    bool holds_for_case = true;  // Else the rule is only of the shapes above.
    std::string unfinished;      // Why no rule could be looked for.

    bool operator==(const Diagnosis&) const = default;
  };

  std::string id;
  std::string title;
  Kind kind = Kind::mismatch;
  std::string target;
  std::string arch;
  Execution execution = Execution::emulated;
  std::optional<StoredSignature> signature;  // Nothing where there was no time to find it, and in a replay.
  std::vector<Conditions> other_forms;       // Under which it was also seen.
  Scope scope;
  StoredCase inline_case;

  std::string reason;  // One line.
  std::string detail;
  std::string why;                  // Of a race or a stray access. Wrong outputs have a diagnosis.
  std::vector<std::string> pinned;  // As "tile=64": what --set kept triage from varying.
  bool shrunk = false;
  double found_after_seconds = 0;
  std::optional<int64_t> repeats;           // Later failures that were the same. A replay does not look for them.
  std::vector<std::string> left_unchecked;  // What the target's numerics leave unchecked in this case.
  std::vector<Edge> boundary;
  std::optional<Diagnosis> diagnosis;

  // These are from the output folder, and empty where there is no such file.
  std::string case_path;
  std::string original_path;  // The case as it was first seen.
  std::string evidence_path;
  std::string reproducer_path;
  std::vector<std::string> other_case_paths;  // Of the findings that were folded into this one.

  std::string replayed_from;  // The case file that a replay was given.

  // The case file's name follows the id, so this comes after the target, the architecture and the kind are set.
  void set_id(std::string new_id);

  bool operator==(const Finding&) const = default;
};

// A file of the finding that has this title. Throws CannotCheck, and the message then holds the text.
void save_text(const fs::path& path, const std::string& text, const std::string& title);
// Its case file in `out`, with what was seen. Throws CannotCheck.
void save_finding(const Finding& finding, const fs::path& out);

void transfer(const JsonField& field, Kind& kind);
void transfer(const JsonField& field, Execution& execution);
void transfer(const JsonField& field, StoredSignature& signature);
void transfer(const JsonField& field, Site& site);
// Its keys stand among those of the object that it belongs to.
void transfer_scope(const JsonField& field, Scope& scope);
// As summary.json lists it.
void transfer(const JsonField& field, Finding& finding);

}  // namespace tilefuzz
