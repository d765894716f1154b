#include "fuzz/triage/triage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "fuzz/triage/shrinker.h"
#include "harness/run/probes.h"

namespace tilefuzz {
namespace {

constexpr int64_t kMostReruns = 100;

bool depends_on_values(Kind kind) { return kind == Kind::mismatch || kind == Kind::unwritten; }

void add_line(std::string& detail, const std::string& line) {
  detail += (detail.empty() || line.empty() ? "" : "\n") + line;
}

bool is_same_failure(Kind kind, const Result& result) { return result.failed() && result.kind == kind; }

}  // namespace

Finding describe_failure(const Space& space, const Failure& failure, Execution execution) {
  const Case& c = failure.c;
  const Result& result = failure.result;
  Finding finding{.title = fmt::format("{} in {}: {}", name_of(result.kind), space.declaration().name, result.reason),
                  .kind = result.kind,
                  .target = c.target,
                  .arch = c.arch,
                  .execution = execution,
                  .inline_case = StoredCase(c),
                  .reason = result.reason,
                  .detail = result.detail,
                  .found_after_seconds = failure.after_seconds,
                  .left_unchecked = space.numerics_at(space.point_of(c), c.problem).left_unchecked(c.problem)};
  finding.set_id(hash_of(finding.inline_case.text()).substr(0, kIdDigits));
  return finding;
}

Triage::Outcome Triage::handle(Failure failure, const Cancel& cancel, int64_t max_findings) {
  runner_.set_cancel(cancel);
  std::optional<std::string> id = recognise(failure);
  if (!id) {
    const Journal::Lock lock(journal_);
    id = recognise(failure);
    // Out of time, one failure of a kind stands for the others: none of them can be told apart any more.
    for (const Journal::Entry& entry : journal_.read()) {
      const KnownFinding& other = entry.identity;
      const bool alike =
          !entry.known && !other.signature && other.target == failure.c.target && other.kind() == failure.result.kind;
      if (!id && alike && cancel && cancel()) id = other.id;
    }
    if (!id && max_findings > 0 && journal_.count_new(false) >= max_findings) return Outcome::over_the_limit;
    if (!id) return investigate(failure, cancel);
  }
  journal_.count_repeat(*id);
  return Outcome::recorded;
}

void Triage::take_over(const std::string& id, const Failure& failure, const Cancel& cancel) {
  runner_.set_cancel(cancel);
  investigate(failure, cancel, id);
}

// A failure that meets a signature is rerun with one condition removed. If it then passes, it was that finding again;
// if not, `failure` moves on to the case that still fails.
std::optional<std::string> Triage::recognise(Failure& failure) {
  const std::vector<Journal::Entry> entries = journal_.read();
  // Removing one finding's condition may lead into another's.
  for (size_t round = 0; round <= entries.size(); ++round) {
    bool moved = false;
    for (const Journal::Entry& entry : entries) {
      for (const Signature& matcher : entry.matchers) {
        const std::optional<bool> explained = is_explained_by(matcher, failure);
        if (explained.value_or(false)) return entry.identity.id;
        moved |= explained.has_value();
      }
    }
    if (!moved) break;
  }
  return std::nullopt;
}

// Nothing where the failure does not meet the signature.
std::optional<bool> Triage::is_explained_by(const Signature& matcher, Failure& failure) {
  const bool intermittent = matcher.kind == Kind::nondeterministic;
  if (matcher.target != space_.declaration().name || (matcher.kind != failure.result.kind && !intermittent))
    return std::nullopt;
  if (!std::ranges::all_of(matcher.conditions, [&](const Condition& c) { return meets(space_, failure.c, c); }))
    return std::nullopt;

  // The conditions take turns. One that costs a compile has its turn less often.
  std::vector<Condition> conditions = matcher.conditions;
  if (!conditions.empty())
    std::ranges::rotate(conditions, conditions.begin() + static_cast<ptrdiff_t>(++removals_ % conditions.size()));
  if (removals_ % 7 != 0) {
    std::ranges::stable_partition(
        conditions, [&](const Condition& c) { return !space_.keys()[space_.index_of(c.key)].changes_code; });
  }
  try {
    // An intermittent finding explains no failure that repeats every time.
    if (intermittent && failure.result.kind != Kind::nondeterministic) {
      Case repeated = failure.c;
      repeated.runs = 16;
      if (is_same_failure(failure.result.kind, runner_.run(repeated))) return std::nullopt;
    }
    for (const Condition& condition : conditions) {
      std::optional<Case> removed = without(space_, failure.c, condition);
      if (!removed) continue;
      Result result = runner_.run(*removed);
      if (!result.failed()) return true;
      failure.c = std::move(*removed);
      failure.result = std::move(result);
      failure.batch = {};
      return false;
    }
  } catch (const Cancelled&) {
    return true;
  }
  return true;
}

Triage::Outcome Triage::investigate(const Failure& failure, const Cancel& cancel, const std::string& replaces) {
  const Finding provisional = describe_failure(space_, failure, options_.execution);
  save_finding(provisional, options_.out);
  journal_.record(provisional, false, replaces);

  Shrinking shrinking{.failure = failure};
  const Clock::time_point deadline = Clock::now() + options_.time_for_each;
  runner_.set_cancel([&cancel, deadline] { return (cancel && cancel()) || Clock::now() > deadline; });
  try {
    const Repeats repeats = reproduce(shrinking.failure, failure.batch);
    if (repeats == Repeats::no_finding) {
      journal_.withdraw(provisional.id);
      fs::remove(options_.out / provisional.case_path);
      runner_.set_cancel(cancel);
      return Outcome::no_finding;
    }
    if (repeats == Repeats::alone) {
      shrink_and_find_conditions(shrinking);
    } else {
      shrinking.signature = Signature{.target = space_.declaration().name, .kind = shrinking.failure.result.kind};
    }
  } catch (const Cancelled&) {
    add_line(shrinking.failure.result.detail,
             "Time ran out before its conditions were found: `tilefuzz minimize` goes on from here.");
  }
  runner_.set_cancel(cancel);
  const std::string id = settle(shrinking, failure, provisional);
  for (const Signature& form : shrinking.other_forms) journal_.add_matcher(id, form);
  return Outcome::recorded;
}

void Triage::shrink_and_find_conditions(Shrinking& shrinking) {
  Failure& failure = shrinking.failure;
  Signature found{.target = space_.declaration().name, .kind = failure.result.kind};
  Failure probe = failure;  // The cases that test a condition must not replace the shrunk one.
  Case best = failure.c;
  shrink(space_, best, oracle_for(failure));
  shrinking.shrunk = true;
  // What failed every time may, with fewer waves or outputs, fail only now and then.
  if (depends_on_values(found.kind)) {
    reproduce(failure, {});
    found.kind = failure.result.kind;
    best = failure.c;
    probe = failure;
  }
  for (Case before = best; trade_values(space_, best, oracle_for(failure)); before = best) {
    shrinking.other_forms.push_back({found.target, found.kind, find_conditions(space_, before, oracle_for(probe))});
    shrink(space_, best, oracle_for(failure));
  }
  locate_uninitialized(runner_, failure.c, failure.result);
  found.conditions = find_conditions(space_, failure.c, oracle_for(probe));
  if (depends_on_values(found.kind)) add_line(failure.result.detail, zeroing_hint(runner_, failure.c));
  shrinking.signature = std::move(found);
}

// A proven failure is never dropped for failing to repeat. Only a watchdog's timeout is no proof: a busy GPU can cause
// one.
Triage::Repeats Triage::reproduce(Failure& failure, std::span<const Case> batch) {
  const Kind kind = failure.result.kind;
  if (kind == Kind::compile_error) {
    failure.c.runs = 1;
    return Repeats::alone;
  }
  Case alone = failure.c;
  alone.runs = depends_on_values(kind) ? 12 : 2;
  const Result again = runner_.run(alone);
  if (kind != Kind::nondeterministic && is_same_failure(kind, again)) {
    failure.c.runs = 1;
    return Repeats::alone;
  }
  if (kind == Kind::hang && !again.failed()) return Repeats::no_finding;

  failure.c.runs = kMostReruns;
  if (Result many = runner_.run(failure.c); many.failed()) {
    failure.result = std::move(many);
    return Repeats::alone;
  }
  const auto place = std::ranges::find(batch, failure.c.inputs, &Case::inputs);
  int64_t in_batch = 0;
  for (int64_t run = 0; place != batch.end() && run < kMostReruns; ++run) {
    in_batch += runner_.run({batch.begin(), place + 1}).back().failed() ? 1 : 0;
  }
  failure.result.reason =
      fmt::format("it failed once ({}), then in 0 of {} runs alone{}: {}", name_of(kind), kMostReruns,
                  place == batch.end() ? "" : fmt::format(" and {} of {} in its batch", in_batch, kMostReruns),
                  failure.result.reason);
  failure.result.kind = Kind::nondeterministic;
  return Repeats::not_alone;
}

// Each case that fails in the same way replaces `failure`.
Oracle Triage::oracle_for(Failure& failure) {
  const Kind kind = failure.result.kind;
  const auto fails = [this, &failure, kind](Case c, int seeds) -> std::optional<Case> {
    constexpr int64_t kManyOutputs = 4096;
    if (!depends_on_values(kind) || c.problem.outputs() > kManyOutputs) seeds = 1;
    for (int attempt = 0; attempt < seeds; ++attempt) {
      if (attempt > 0) {
        c.inputs.seed = attempt;
        c.inputs.digit = attempt;
      }
      if (c.inputs.encoding < Encoding::identity_a || c.inputs.encoding > Encoding::identity_b_scale)
        c.inputs.digit = 0;
      Result result = runner_.run(c);
      if (is_same_failure(kind, result)) {
        failure.c = c;
        failure.result = std::move(result);
        return c;
      }
      if (result.status != Status::passed && result.status != Status::unchecked) break;
    }
    return std::nullopt;
  };
  return {.fails = fails,
          .prefetch = [this](const Case& c) { runner_.prefetch(c); },
          .fails_otherwise = [this](const Case& c) { return runner_.run(c).failed(); }};
}

Finding Triage::describe(const Shrinking& shrinking) const {
  Finding finding = describe_failure(space_, shrinking.failure, options_.execution);
  finding.shrunk = shrinking.shrunk;
  const Point point = space_.point_of(shrinking.failure.c);
  for (const Rule& rule : space_.rules()) {
    if (space_.holds(rule, point)) continue;
    add_line(finding.detail, fmt::format("It breaks a rule that the target checks, and so should be refused: {} ({}).",
                                         rule.reason, rule.text));
  }
  if (const std::optional<Signature>& signature = shrinking.signature) {
    finding.set_id(signature->id());
    finding.signature = StoredSignature{.version = kSignatureVersion, .conditions = signature->expressions()};
    if (!signature->conditions.empty()) finding.title = signature->title();
  }
  return finding;
}

std::string Triage::settle(const Shrinking& shrinking, const Failure& original, const Finding& provisional) {
  const std::optional<Signature>& signature = shrinking.signature;
  Finding finding = describe(shrinking);

  // Shrinking may have led to a finding that is listed already.
  Failure shrunk{.c = shrinking.failure.c, .result = shrinking.failure.result};
  const std::vector<Journal::Entry> entries = journal_.read();
  const auto twin =
      std::ranges::find_if(entries, [&](const Journal::Entry& e) { return e.settled && e.identity.id == finding.id; });
  // A known finding whose own case did not fail takes this one.
  const bool replaces_known = twin != entries.end() && twin->known && twin->status != KnownStatus::fails;
  std::optional<std::string> listed;
  if (!replaces_known) listed = twin != entries.end() ? finding.id : recognise(shrunk);
  std::string id = listed.value_or(finding.id);
  if (listed) {
    journal_.withdraw(provisional.id);
    journal_.count_repeat(id);
  } else {
    save_finding(finding, options_.out);
    Failure probe = shrinking.failure;
    options_.explain(runner_, oracle_for(probe), shrinking.failure, finding, options_.out);
    save_finding(finding, options_.out);
    if (replaces_known) journal_.withdraw(provisional.id);
    journal_.record(finding, true, replaces_known ? id : provisional.id);
    if (replaces_known) journal_.count_repeat(id);
    if (signature) journal_.add_matcher(id, *signature);
  }
  if (listed || finding.case_path != provisional.case_path) fs::remove(options_.out / provisional.case_path);

  // The failure shows which of the conditions the bug can do without, so that the next like it is not shrunk again.
  if (signature) {
    Signature wider = *signature;
    std::erase_if(wider.conditions, [&](const Condition& c) { return !meets(space_, original.c, c); });
    if (!wider.conditions.empty() && (listed || wider.conditions != signature->conditions))
      journal_.add_matcher(id, wider);
  }
  return id;
}

}  // namespace tilefuzz
