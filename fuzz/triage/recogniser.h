// Tells which listed finding a failure is, if any. It runs nothing, so every worker can ask it of every failure.
#pragma once

#include "fuzz/triage/extent.h"
#include "fuzz/triage/failure.h"
#include "fuzz/triage/journal.h"

namespace tilefuzz {

class Recogniser {
 public:
  Recogniser(const Space& space, Journal& journal, std::string target)
      : space_(space), journal_(journal), target_(std::move(target)) {}

  // Entries are valid until the journal is next used.
  [[nodiscard]] bool is_ours(const Journal::Entry& entry) const;
  const Journal::Entry* find(const Case& c, const Symptom& symptom);
  // Counts it as a repeat, if it is one.
  bool count_if_listed(const Case& c, const Symptom& symptom);
  // Whether a failure that comes of a case's races or stray accesses is accounted for by their findings.
  bool count_as_effect(std::span<const Symptom> symptoms, const Symptom& effect);
  // A new finding that looks like it, and has no conditions yet.
  const Journal::Entry* find_unmeasured(const Symptom& symptom, bool is_settled);
  // A known one of its kind that has no scope yet.
  const Journal::Entry* find_being_measured(const Symptom& symptom);
  // Whatever the kind.
  bool covers(const Journal::Entry& entry, const Case& c);

 private:
  struct Compiled {
    int64_t revision = -1;
    std::optional<Extent> extent;
  };

  const Space& space_;
  Journal& journal_;
  std::string target_;
  std::map<std::string, Compiled> compiled_;
};

}  // namespace tilefuzz
