// What a replay makes of a saved case's failures. It neither shrinks nor measures them.
#pragma once

#include "fuzz/triage/failure.h"
#include "harness/model/known_finding.h"

namespace tilefuzz {

// A failure is a known finding's if it has its site, or if its case is that finding's own.
class KnownInReplay {
 public:
  explicit KnownInReplay(std::vector<KnownFinding> known);

  // `finding_id` is the one that the case's file records. Gives the symptoms that are not known.
  std::vector<Symptom> take(const Case& c, const std::string& finding_id, const Result& result);
  [[nodiscard]] const std::vector<KnownOutcome>& outcomes() const { return outcomes_; }

 private:
  std::vector<KnownOutcome> outcomes_;
};

// One finding for each kind. Its other sites, and what they do to the outputs, are listed within it.
std::vector<Finding> describe_symptoms(const Space& space, const Case& c, std::span<const Symptom> symptoms,
                                       Execution execution);

}  // namespace tilefuzz
