// Measures where one bug shows. Conditions are fitted to what has been tried, and then tested on fresh cases from both
// sides, until a round of those brings no surprise.
#pragma once

#include "base/random.h"
#include "fuzz/triage/fit.h"
#include "fuzz/triage/fresh_cases.h"
#include "fuzz/triage/lines.h"
#include "harness/model/measured.h"

namespace tilefuzz {

class Survey {
 public:
  // `is_one_bug` where every failure is known to be this bug's, as those of one site are.
  Survey(const Space& space, const Case& shrunk, const Effort& effort, bool is_one_bug);

  // If the probe throws, what has passed a test by then is kept.
  void run(const Probe& probe);
  // Nothing until some conditions have passed a test.
  [[nodiscard]] const std::optional<Trigger>& trigger() const { return trigger_; }

  // Takes in another survey's failures, if the conditions need be no longer for it, and stay sharp.
  bool absorbs(const Survey& other, const Probe& probe);
  // Takes them in whatever comes of it. The conditions then say only what all the failures have in common.
  void blend(const Survey& other, const Probe& probe);

  // The keys that the conditions read.
  [[nodiscard]] KeySet keys() const;
  // Failures outside the conditions, which may be another bug's. The cheapest is first.
  [[nodiscard]] std::vector<Case> strays() const;
  // Those inside them.
  [[nodiscard]] std::vector<Case> failures() const;
  // A spread of the passes that meet the conditions.
  [[nodiscard]] std::vector<Case> passes_inside() const;

 private:
  void centre_on(size_t failure, const Probe& probe);
  void refit();
  void refit_sharply();
  void refit_loosely();
  [[nodiscard]] std::set<int64_t> choices_that_fail_alike(const Condition& condition) const;
  [[nodiscard]] bool has_edge(const Condition& condition) const;
  void refute_those_without_edges();
  bool takes_in(std::span<const size_t> failures);
  [[nodiscard]] std::optional<Condition> censor(const Condition& candidate) const;
  [[nodiscard]] std::vector<size_t> stray_indices() const;
  // The passes that this condition alone excludes, the nearest first.
  [[nodiscard]] std::vector<size_t> passes_due_to(const Condition& condition) const;

  void settle(const Probe& probe);
  bool overturns_a_pass(const Probe& probe);
  bool explores_a_pass(const Probe& probe);
  void give_up_sharpness(const Probe& probe);
  void sharpen(const Condition& threshold, const Probe& probe);
  void cross_check(const Probe& probe);
  void test(const Probe& probe, int64_t count);
  [[nodiscard]] std::vector<size_t> one_pass_for_each_config() const;
  void publish();

  [[nodiscard]] FreshCases fresh_cases() { return {evidence_, effort_, random_, builds_left_}; }
  [[nodiscard]] FreshCases::Side outside_of(const Condition& condition) const;
  size_t any_failure();

  Evidence evidence_;
  Effort effort_;
  bool is_one_bug_;
  Random random_{1};
  int64_t builds_left_;

  std::set<size_t> core_;  // The failures that adjoin the centre.
  std::set<size_t> own_;   // Those that the conditions must hold for.
  std::vector<Line> lines_;
  Fit fit_;
  // A loose survey has given up on conditions under which every case fails.
  bool is_loose_ = false;
  std::set<std::pair<size_t, Condition::Form>> refuted_;  // Bounds that a loose survey has seen to move.

  std::set<size_t> explored_;  // Passes.
  std::optional<size_t> last_edge_;
  bool has_moved_centre_ = false;
  std::set<std::pair<size_t, size_t>> cross_checked_;  // A key, and the failure that its line went through.
  std::optional<Trigger> trigger_;
};

}  // namespace tilefuzz
