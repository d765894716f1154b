#include "fuzz/triage/triage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "fuzz/diagnosis/explain.h"
#include "fuzz/triage/shrinker.h"
#include "harness/run/probes.h"

namespace tilefuzz {
namespace {

constexpr int64_t kMostReruns = 100;

bool depends_on_values(Kind kind) { return kind == Kind::mismatch || kind == Kind::unwritten; }

void add_detail(Finding& finding, const std::string& line) {
  std::string& detail = finding.result.detail;
  detail += (detail.empty() || line.empty() ? "" : "\n") + line;
}

bool is_same_failure(Kind kind, const Result& result) { return result.failed() && result.kind == kind; }

}  // namespace

Finding describe_failure(const Space& space, const Case& c, const Result& result, const std::string& execution) {
  return {.id = hash_of(dump(to_json(c))).substr(0, kIdDigits),
          .title = fmt::format("{} in {}: {}", name_of(result.kind), space.declaration().name, result.reason),
          .c = c,
          .result = result,
          .execution = execution,
          .left_unchecked = space.numerics_at(space.point_of(c), c.problem).left_unchecked(c.problem)};
}

Triage::Outcome Triage::handle(Failure failure, const Cancel& cancel, int64_t max_findings) {
  runner_.set_cancel(cancel);
  std::optional<std::string> id = recognise(failure);
  if (!id) {
    const Journal::Lock lock(journal_);
    id = recognise(failure);
    // Out of time, one failure of a kind stands for the others: none of them can be told apart any more.
    for (const Journal::Entry& entry : journal_.read()) {
      const bool alike = !entry.known && entry.summary["signature"].is_null() &&
                         entry.summary["target"] == failure.c.target &&
                         entry.summary["kind"] == name_of(failure.result.kind);
      if (!id && alike && cancel && cancel()) id = entry.summary["id"];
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
        if (explained.value_or(false)) return entry.summary["id"];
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
  Finding provisional = describe_failure(space_, failure.c, failure.result, execution_);
  provisional.found_after_seconds = failure.after_seconds;
  provisional.save(out_);
  journal_.record(provisional, false, replaces);

  Finding finding = provisional;
  std::optional<Signature> signature;
  std::vector<Signature> other_forms;
  const Clock::time_point deadline = Clock::now() + time_for_each_;
  runner_.set_cancel([&cancel, deadline] { return (cancel && cancel()) || Clock::now() > deadline; });
  try {
    const Repeats repeats = reproduce(finding, failure.batch);
    if (repeats == Repeats::no_finding) {
      journal_.withdraw(provisional.id);
      fs::remove(out_ / provisional.path());
      runner_.set_cancel(cancel);
      return Outcome::no_finding;
    }
    Signature found{.target = space_.declaration().name, .kind = finding.result.kind};
    if (repeats == Repeats::alone) {
      Finding probe = finding;
      Case best = finding.c;
      shrink(space_, best, oracle_for(finding));
      finding.shrunk = true;
      // What failed every time may, with fewer waves or outputs, fail only now and then.
      if (depends_on_values(found.kind)) {
        reproduce(finding, {});
        found.kind = finding.result.kind;
        best = probe.c = finding.c;
        probe.result = finding.result;
      }
      for (Case before = best; trade_values(space_, best, oracle_for(finding)); before = best) {
        other_forms.push_back({found.target, found.kind, find_conditions(space_, before, oracle_for(probe))});
        shrink(space_, best, oracle_for(finding));
      }
      locate_uninitialized(runner_, finding.c, finding.result);
      found.conditions = find_conditions(space_, finding.c, oracle_for(probe));
      if (depends_on_values(found.kind)) {
        add_detail(finding, zeroing_hint(runner_, finding.c));
      }
    }
    signature = std::move(found);
  } catch (const Cancelled&) {
    add_detail(finding, "Time ran out before its conditions were found: `tilefuzz minimize` goes on from here.");
  }
  runner_.set_cancel(cancel);
  const std::string id = settle(std::move(finding), failure, signature, provisional);
  for (const Signature& form : other_forms) journal_.add_matcher(id, form);
  return Outcome::recorded;
}

// A proven failure is never dropped for failing to repeat. Only a watchdog's timeout is no proof: a busy GPU can cause
// one.
Triage::Repeats Triage::reproduce(Finding& finding, std::span<const Case> batch) {
  const Kind kind = finding.result.kind;
  if (kind == Kind::compile_error) {
    finding.c.runs = 1;
    return Repeats::alone;
  }
  Case alone = finding.c;
  alone.runs = depends_on_values(kind) ? 12 : 2;
  const Result again = runner_.run(alone);
  if (kind != Kind::nondeterministic && is_same_failure(kind, again)) {
    finding.c.runs = 1;
    return Repeats::alone;
  }
  if (kind == Kind::hang && !again.failed()) return Repeats::no_finding;

  finding.c.runs = kMostReruns;
  if (Result many = runner_.run(finding.c); many.failed()) {
    finding.result = std::move(many);
    return Repeats::alone;
  }
  const auto place = std::ranges::find(batch, finding.c.inputs, &Case::inputs);
  int64_t in_batch = 0;
  for (int64_t run = 0; place != batch.end() && run < kMostReruns; ++run) {
    in_batch += runner_.run({batch.begin(), place + 1}).back().failed() ? 1 : 0;
  }
  finding.result.reason =
      fmt::format("it failed once ({}), then in 0 of {} runs alone{}: {}", name_of(kind), kMostReruns,
                  place == batch.end() ? "" : fmt::format(" and {} of {} in its batch", in_batch, kMostReruns),
                  finding.result.reason);
  finding.result.kind = Kind::nondeterministic;
  return Repeats::not_alone;
}

// Each case that fails in the finding's way becomes the finding's.
Oracle Triage::oracle_for(Finding& finding) {
  const Kind kind = finding.result.kind;
  const auto fails = [this, &finding, kind](Case c, int seeds) -> std::optional<Case> {
    constexpr int64_t kManyOutputs = 4096;
    if (!depends_on_values(kind) || c.problem.outputs() > kManyOutputs) seeds = 1;
    for (int attempt = 0; attempt < seeds; c.inputs.seed = c.inputs.digit = ++attempt) {
      if (c.inputs.encoding < Encoding::identity_a || c.inputs.encoding > Encoding::identity_b_scale)
        c.inputs.digit = 0;
      Result result = runner_.run(c);
      if (is_same_failure(kind, result)) {
        finding.c = c;
        finding.result = std::move(result);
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

std::string Triage::settle(Finding finding, const Failure& failure, const std::optional<Signature>& signature,
                           const Finding& provisional) {
  const Finding plain = describe_failure(space_, finding.c, finding.result, execution_);
  finding.id = signature ? signature->id() : plain.id;
  finding.title = signature && !signature->conditions.empty() ? signature->title() : plain.title;
  finding.left_unchecked = plain.left_unchecked;
  for (const Rule& rule : space_.rules()) {
    if (!space_.holds(rule, space_.point_of(finding.c)))
      add_detail(finding, fmt::format("It breaks a rule that the target checks, and so should be refused: {} ({}).",
                                      rule.reason, rule.text));
  }
  if (signature) {
    finding.signature_version = kSignatureVersion;
    for (const Condition& condition : signature->conditions) finding.conditions.push_back(condition.expression);
  }

  // Shrinking may have led to a finding that is known.
  Failure shrunk{.c = finding.c, .result = finding.result};
  const std::vector<Journal::Entry> entries = journal_.read();
  const auto twin = std::ranges::find_if(
      entries, [&](const Journal::Entry& e) { return e.settled && e.summary["id"] == finding.id; });
  // A known finding whose own case did not fail takes this one.
  const bool revives = twin != entries.end() && twin->known && twin->status != "fails";
  std::optional<std::string> known;
  if (!revives) known = twin != entries.end() ? finding.id : recognise(shrunk);
  std::string id = known.value_or(finding.id);
  if (known) {
    journal_.withdraw(provisional.id);
    journal_.count_repeat(id);
  } else {
    finding.save(out_);
    std::vector<std::string> keys;
    for (const Condition& condition : signature ? signature->conditions : std::vector<Condition>{})
      keys.push_back(condition.key);
    Finding probe = finding;
    explain(runner_, keys, oracle_for(probe), finding, out_);
    finding.save(out_);
    if (revives) journal_.withdraw(provisional.id);
    journal_.record(finding, true, revives ? id : provisional.id);
    if (revives) journal_.count_repeat(id);
    if (signature) journal_.add_matcher(id, *signature);
  }
  if (known || finding.path() != provisional.path()) fs::remove(out_ / provisional.path());

  // The failure shows which of the conditions the bug can do without, so that the next like it is not shrunk again.
  if (signature) {
    Signature wider = *signature;
    std::erase_if(wider.conditions, [&](const Condition& c) { return !meets(space_, failure.c, c); });
    if (!wider.conditions.empty() && (known || wider.conditions != signature->conditions))
      journal_.add_matcher(id, wider);
  }
  return id;
}

}  // namespace tilefuzz
