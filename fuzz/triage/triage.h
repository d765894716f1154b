// From a failing case to a finding: recognise it, reproduce it, shrink it, and name its conditions.
#pragma once

#include <functional>
#include <span>

#include "base/process.h"
#include "fuzz/triage/journal.h"
#include "harness/run/runner.h"

namespace tilefuzz {

struct Failure {
  Case c;
  Result result;
  std::span<const Case> batch;  // That it ran in.
  double after_seconds = 0;
};

// A finding for a failure as it stands, with no shrinking and no signature.
Finding describe_failure(const Space& space, const Failure& failure, Execution execution);

// Adds to a new finding what more can be found out about its failure, and saves the evidence in `out`.
using Explain = std::function<void(Runner& runner, const Oracle& oracle, const Failure& failure, Finding& finding,
                                   const fs::path& out)>;

class Triage {
 public:
  struct Options {
    fs::path out;
    Execution execution;
    Clock::duration time_for_each;  // A finding that cannot be shrunk within it is kept as far as it has got.
    Explain explain;
  };

  Triage(Runner& runner, Journal& journal, Options options)
      : runner_(runner), space_(runner.space()), journal_(journal), options_(std::move(options)) {}

  // A new failure is on disk before it is shrunk. Once `cancel` returns true, it is kept as far as it has got.
  // None is added to `max_findings` or more, unless that is zero.
  enum class Outcome : uint8_t { recorded, over_the_limit, no_finding };
  Outcome handle(Failure failure, const Cancel& cancel, int64_t max_findings = 0);

  // The same for one that the journal holds already, under `id`. The caller holds its lock.
  void take_over(const std::string& id, const Failure& failure, const Cancel& cancel);

 private:
  // How far a failure has got.
  struct Shrinking {
    Failure failure;
    bool shrunk = false;
    std::optional<Signature> signature;  // Nothing where time ran out.
    std::vector<Signature> other_forms;
  };

  std::optional<std::string> recognise(Failure& failure);
  std::optional<bool> is_explained_by(const Signature& matcher, Failure& failure);
  Outcome investigate(const Failure& failure, const Cancel& cancel, const std::string& replaces = {});
  enum class Repeats : uint8_t { alone, not_alone, no_finding };
  Repeats reproduce(Failure& failure, std::span<const Case> batch);
  void shrink_and_find_conditions(Shrinking& shrinking);
  Oracle oracle_for(Failure& failure);
  [[nodiscard]] Finding describe(const Shrinking& shrinking) const;
  // Returns the id that it is kept under.
  std::string settle(const Shrinking& shrinking, const Failure& original, const Finding& provisional);

  Runner& runner_;
  const Space& space_;
  Journal& journal_;
  Options options_;
  size_t removals_ = 0;
};

}  // namespace tilefuzz
