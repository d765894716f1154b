// Known findings: those that are listed, and do not fail a run. docs/formats.md describes their file.
#pragma once

#include "harness/model/finding.h"

namespace tilefuzz {

constexpr int kKnownFormat = 1;

// What a later run recognises a finding by. People write these too, so all but the id may be empty.
struct KnownFinding {
  std::string id;
  std::string title;
  std::string note;
  std::string kind_name;  // A later release may have more kinds than this one.
  std::string target;
  std::string arch;
  std::optional<StoredSignature> signature;
  std::vector<Conditions> other_forms;
  Scope scope;
  StoredCase inline_case;

  static KnownFinding of(const Finding& finding);
  // Nothing where it names none that this release has.
  [[nodiscard]] std::optional<Kind> kind() const;

  bool operator==(const KnownFinding&) const = default;
};

enum class KnownStatus : uint8_t { fails, passes, unchecked };
inline constexpr std::array<std::string_view, 3> kKnownStatusNames{"fails", "passes", "unchecked"};

// How a known finding came out in one run.
struct KnownOutcome {
  KnownFinding known;
  KnownStatus status = KnownStatus::unchecked;
  std::string why_unchecked;
  std::optional<int64_t> repeats;      // Failures that were taken for it. A replay does not count them.
  std::optional<Finding> found_again;  // Where the run had to shrink it anew.

  bool operator==(const KnownOutcome&) const = default;
};

void transfer(const JsonField& field, KnownStatus& status);
void transfer(const JsonField& field, KnownFinding& known);
void transfer(const JsonField& field, KnownOutcome& outcome);

// From a known.json, a summary.json or a finding's case file. Nothing for a case file that records no finding.
// Throws BadInput, with a message that begins "it", and std::system_error.
std::optional<std::vector<KnownFinding>> read_known_file(const fs::path& path);
// Throws std::system_error.
void write_known_file(std::vector<KnownFinding> known, const fs::path& path);

}  // namespace tilefuzz
