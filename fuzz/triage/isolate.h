// Triage proper: sorts failures that look alike into bugs, each with a shrunk case and measured conditions.
// It is a pure function of the probe's answers.
#pragma once

#include <list>

#include "fuzz/triage/survey.h"

namespace tilefuzz {

struct Bug {
  Case original;
  Case shrunk;
  bool is_shrunk = false;
  bool is_finished = false;  // Surveyed, and told apart from the bugs before it.
  bool is_one_off = false;   // It did not fail again, so there was nothing to shrink.
  std::optional<Survey> survey;
  std::vector<Trigger> triggers;  // Empty where the probe threw before any had passed a test.
  Trigger headline;               // The one trigger, or what the several have in common.
  std::vector<Trigger> narrower;  // As triggers, these would add only the exact encoding to an earlier one.
  std::vector<Case> passes;       // Inside the triggers.
  bool has_changed = true;        // For the caller to clear.

  [[nodiscard]] Measured measured(const Space& space) const;
  // Those that a title names.
  [[nodiscard]] std::vector<Trigger> distinct_triggers() const;
};

class Isolator {
 public:
  using Test = std::function<bool(const Case&)>;

  struct Options {
    Effort effort;
    bool is_one_bug = false;  // As the failures of one site are.
    // Whether a failure there would be taken for a finding that is not among these bugs.
    Test is_listed = [](const Case&) { return false; };
    // Whether a failure that a survey meets outside its conditions is to be looked into.
    Test is_wanted = [](const Case&) { return true; };
    // Whether two failures came with one error message of the target's own.
    std::function<bool(const Case&, const Case&)> have_same_words = [](const Case&, const Case&) { return false; };
  };

  Isolator(const Space& space, Options options) : space_(space), options_(std::move(options)) {}

  void set_options(Options options) { options_ = std::move(options); }

  // For a failure that no bug here covers. It widens one, or adds one or more. If the probe throws, the bug in hand
  // stays as far as it has got.
  void add(const Case& failing, const Probe& probe);

  [[nodiscard]] std::list<Bug>& bugs() { return bugs_; }
  [[nodiscard]] const Bug* find(const Case& failing) const;

 private:
  // Gives the failures that it met outside the bug's conditions.
  std::vector<Case> isolate(const Case& failing, const Probe& probe);
  void shrink_and_survey(Bug& bug, const Probe& probe);
  bool joins(Bug& earlier, const Bug& later, const Probe& probe);
  // A failure that is some other finding's is no evidence about these.
  [[nodiscard]] Probe apart_from_others(const Probe& probe, const Bug* own) const;
  [[nodiscard]] bool covers(const Bug& bug, const Case& c) const;

  const Space& space_;
  Options options_;
  std::list<Bug> bugs_;
};

}  // namespace tilefuzz
