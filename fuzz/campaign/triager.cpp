#include "fuzz/campaign/triager.h"

#include <thread>

#include "fuzz/diagnosis/explain.h"
#include "fuzz/triage/recheck.h"
#include "fuzz/triage/triage.h"
#include "harness/target/user_target.h"

namespace tilefuzz {
namespace {

constexpr std::chrono::seconds kTimeForEach{120};

// Our own kernels compile in a moment, and are always shrunk over all their configs, so that pins change no id.
bool is_slow_to_compile(const Target& target) {
  const Declaration& declaration = target.declaration;
  if (declaration.has_host_code()) return true;
  return !declaration.is_library() && (looks_like_path(target.name) || !target.python_file.empty());
}

// Leaves each key that needs a compile only the values that the user pinned it to, and those of the cases in hand.
Space space_to_search(const WorkerContext& context, const Generator& generator, std::span<const Case> cases) {
  Space space = context.space;
  if (!is_slow_to_compile(context.job.target)) return space;
  for (size_t index = 0; index < space.keys().size(); ++index) {
    const Key& key = context.space.keys()[index];
    if (!key.changes_code || !context.job.pins.contains(key.name)) continue;
    std::string values = generator.pinned_values(index).text();
    for (const Case& c : cases) values += "," + to_string(space.point_of(c)[index]);
    space.narrow(index, key.domain.intersect(Domain::parse(values)));
  }
  return space;
}

class Triager {
 public:
  explicit Triager(WorkerContext& context)
      : context_(context),
        control_(context.control),
        generator_(context.space, context.job.blank(), context.job.pins, context.job.device.emulated()),
        space_(
            space_to_search(context, generator_, inherited_cases(context.space, context.journal, context.job.blank()))),
        triage_(context.runner, space_, context.journal, context.intake,
                {.time_for_each = kTimeForEach * (context.job.target.declaration.has_host_code() ? 15 : 1),
                 .explain = explain,
                 .is_wanted = [this](const Case& c) { return generator_.meets_pins(c); }}) {}

  void run() {
    recheck();
    while (!must_stop_()) {
      const bool is_last_round = control_.workers_done;
      context_.queue.drain([this](const Failure& failure) { return handle(failure); });
      if (is_last_round) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

 private:
  void recheck() {
    context_.runner.set_cancel(must_stop_);
    Rechecked rechecked = recheck_findings(context_.runner, context_.journal, context_.intake, context_.job.blank());
    control_.rechecked = true;
    context_.tally.notes.insert(rechecked.notes.begin(), rechecked.notes.end());
    context_.report();
    for (Failure& failure : rechecked.to_measure) {
      const std::string key = std::exchange(failure.entry, {});
      if (must_stop_() || triage_.measure_again(key, failure, must_stop_)) continue;
      context_.journal.set_status(key, space_.arch(), KnownStatus::fails, Journal::Standing::lapsed);
      context_.tally.notes.insert("the case of the known finding " + context_.journal.find(key)->identity.id +
                                  " now shrinks further, so the bug has changed, and that finding covers nothing");
      rechecked.to_triage.push_back(failure);
    }
    for (const Failure& failure : rechecked.to_triage) {
      if (!handle(failure)) context_.queue.add(failure);
    }
  }

  // False where there is no time for it.
  bool handle(const Failure& failure) {
    if (must_stop_()) return false;
    if (!triage_.handle(failure, must_stop_))
      context_.tally.notes.insert(
          "a case passed the watchdog's limit once, and not again. If the GPU is shared, raise --watchdog.");
    const int64_t most = context_.job.max_findings;
    if (most > 0 && context_.journal.count_new(true) >= most) control_.finished = true;
    return true;
  }

  WorkerContext& context_;
  Control& control_;
  Generator generator_;
  Space space_;
  Triage triage_;
  Cancel must_stop_ = [this] { return control_.interrupted || context_.is_late(kGrace); };
};

}  // namespace

void run_triager(WorkerContext& context) { Triager(context).run(); }

}  // namespace tilefuzz
