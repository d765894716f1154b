// From a failure to a finding: has it reproduced and isolated, and keeps the journal and the files in step.
#pragma once

#include "base/process.h"
#include "fuzz/triage/intake.h"
#include "fuzz/triage/isolate.h"
#include "fuzz/triage/pace.h"
#include "fuzz/triage/sorter.h"
#include "harness/run/runner.h"

namespace tilefuzz {

// Adds to a new finding what more can be found out about its failure, and saves the evidence in `out`.
using Explain = std::function<void(Runner& runner, const Space& space, const Failure& failure, Finding& finding,
                                   const fs::path& out)>;

class Triage {
 public:
  struct Options {
    Clock::duration time_for_each;  // A finding that is not done within it is kept as far as it has got.
    Explain explain;
    Isolator::Test is_wanted;  // Whether a failure that triage itself comes upon may become a finding.
    std::function<void(const Case&)> on_tried = [](const Case&) {};
  };

  // `space` is the runner's, less the values that triage is not to try.
  Triage(Runner& runner, const Space& space, Journal& journal, Intake& intake, Options options)
      : runner_(runner), space_(space), journal_(journal), intake_(intake), options_(std::move(options)) {}

  static constexpr Clock::duration kWholeTurn = Clock::duration::max();
  enum class Outcome : uint8_t { done, no_finding, put_off };
  // Once `cancel` returns true, it is kept as far as it has got. One that is not done within `turn` is put off: it may
  // be handed in again, and no case is then run a second time.
  Outcome handle(Failure& failure, const Cancel& cancel, Clock::duration turn = kWholeTurn);
  // Gives the known finding under `key` a scope, from its own case. False where that case was shrunk once, and now
  // shrinks further: the bug is then no longer the one that was known.
  bool measure_again(const std::string& key, const Failure& failure, const Cancel& cancel);

 private:
  // The bugs whose failures look alike.
  struct Family {
    Symptom symptom;
    Isolator isolator;
    Sorter sorter;
    std::map<const Bug*, std::string> keys;  // In the journal.
    // How far each waiting failure got, by a hash of its case. One case may wait in several families.
    std::map<std::string, std::list<Bug>> last_turns;
  };

  Family& family_of(const Symptom& symptom);
  void start_budget(const Cancel& cancel, const Failure& failure);
  // Counts it with the finding that covers it, if there is one.
  bool is_repeat(const Failure& failure);
  [[nodiscard]] bool needs_sorting(const Failure& failure) const;
  // Nothing where it seems to be another bug than the unmeasured ones of its sort, and has been given an entry.
  std::optional<Outcome> wait_for_its_sort(Failure& failure, const Cancel& cancel, Clock::duration turn);
  bool drop_unfinished(Family& family, const Failure& failure);
  void restore_last_turn(Family& family, const Failure& failure);
  void settle_family(Family& family, const Failure& failure);
  void settle(Family& family, Bug& bug, const Failure& first);
  Probe remembering_probe(const Symptom& symptom);
  // A passing result, for a case that was not tried.
  [[nodiscard]] Result recall(const Case& c) const;
  // The shrunk case, with the words of its own failure.
  Failure observe(const Bug& bug, const Failure& first);
  [[nodiscard]] Finding describe(const Bug& bug, const Failure& shrunk) const;
  std::optional<std::string> find_twin(const Finding& finding, const Failure& shrunk, const std::string& own_key);
  void store(const std::string& key, Finding& finding, const Bug& bug, const Failure& shrunk);

  // What each case that was tried gave. Its outputs and coverage are not kept.
  struct Seen {
    Status status;
    std::vector<Symptom> symptoms;
    std::vector<Symptom> hazards;
  };

  Runner& runner_;
  const Space& space_;
  Journal& journal_;
  Intake& intake_;
  Options options_;
  std::list<Family> families_;
  std::map<std::string, Seen> seen_;  // By a hash of the case.
  Pace pace_;
  bool tries_fewer_cases_ = false;
  Clock::duration sorting_credit_{};  // Sorting may take as long as all else.
  Clock::duration turn_ = kWholeTurn;
  std::optional<Clock::time_point> turn_began_;  // With the first case that had not been tried.
};

}  // namespace tilefuzz
