// Where a failed case goes first. What is listed already is counted. The first failure of each new sort is stored and
// recorded as it stands, so that it is never lost. All that is not listed is handed on for triage.
#pragma once

#include <set>

#include "fuzz/triage/recogniser.h"

namespace tilefuzz {

class Intake {
 public:
  struct Options {
    fs::path out;
    Execution execution = Execution::emulated;
    int64_t max_findings = 0;  // Zero for no limit.
    Clock::time_point started = Clock::now();
  };

  Intake(const Space& space, Journal& journal, const std::string& target, Options options)
      : space_(space), journal_(journal), recogniser_(space, journal, target), options_(std::move(options)) {}

  // Gives the failures that need triage.
  std::vector<Failure> take(const Case& c, const Result& result, double after_seconds);
  // Gives it an entry, if it has none and there is room.
  void enter(Failure& failure);
  // For one that there is no time to triage. Gives a sentence if it could not be told from a known finding.
  std::optional<std::string> close(const Failure& failure);
  // The same for each entry that still waits.
  void close_entries();
  // Says where `close` saved the failures that it counted with a finding only for their look, if there were any.
  [[nodiscard]] std::optional<std::string> note_on_lookalikes() const;
  // Its entry, if it has one, turns out to be the listed finding under `key`, or no finding where that is empty.
  void withdraw(const Failure& failure, const std::string& key);

  // Whether no more findings may be added.
  bool is_full() { return options_.max_findings > 0 && journal_.count_new(false) >= options_.max_findings; }
  [[nodiscard]] Recogniser& recogniser() { return recogniser_; }
  [[nodiscard]] const Options& options() const { return options_; }

 private:
  std::string record(const Failure& failure);
  void save_lookalike(const Failure& failure);

  const Space& space_;
  Journal& journal_;
  Recogniser recogniser_;
  Options options_;
  std::set<std::string> lookalike_build_keys_;
};

// For a finding that triage did not finish.
inline constexpr const char* kOutOfTime =
    "Time ran out before its conditions were found: `tilefuzz minimize` goes on from here.";

}  // namespace tilefuzz
