// From a failing case to a finding: recognise it, reproduce it, shrink it, and name its conditions.
#pragma once

#include <span>

#include "fuzz/triage/journal.h"
#include "harness/run/runner.h"

namespace tilefuzz {

// A finding for a failure as it stands, with no shrinking and no signature.
Finding describe_failure(const Space& space, const Case& c, const Result& result, const std::string& execution);

class Triage {
 public:
  // A finding that cannot be shrunk within `time_for_each` is kept as far as it has got.
  Triage(Runner& runner, Journal& journal, fs::path out, std::string execution, Clock::duration time_for_each)
      : runner_(runner),
        space_(runner.space()),
        journal_(journal),
        out_(std::move(out)),
        execution_(std::move(execution)),
        time_for_each_(time_for_each) {}

  struct Failure {
    Case c;
    Result result;
    std::span<const Case> batch;  // That it ran in.
    double after_seconds = 0;
  };

  // A new failure is on disk before it is shrunk. Once `cancel` returns true, it is kept as far as it has got.
  // None is added to `max_findings` or more, unless that is zero.
  enum class Outcome : uint8_t { recorded, over_the_limit, no_finding };
  Outcome handle(Failure failure, const Cancel& cancel, int64_t max_findings = 0);

  // The same for one that the journal holds already, under `id`. The caller holds its lock.
  void take_over(const std::string& id, const Failure& failure, const Cancel& cancel);

 private:
  std::optional<std::string> recognise(Failure& failure);
  std::optional<bool> is_explained_by(const Signature& matcher, Failure& failure);
  Outcome investigate(const Failure& failure, const Cancel& cancel, const std::string& replaces = {});
  enum class Repeats : uint8_t { alone, not_alone, no_finding };
  Repeats reproduce(Finding& finding, std::span<const Case> batch);
  Oracle oracle_for(Finding& finding);
  // Returns the id that it is kept under.
  std::string settle(Finding finding, const Failure& failure, const std::optional<Signature>& signature,
                     const Finding& provisional);

  Runner& runner_;
  const Space& space_;
  Journal& journal_;
  fs::path out_;
  std::string execution_;
  Clock::duration time_for_each_;
  size_t removals_ = 0;
};

}  // namespace tilefuzz
