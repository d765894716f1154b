#include "fuzz/campaign/triager.h"

#include <thread>

#include "fuzz/diagnosis/explain.h"
#include "fuzz/triage/kernel_probe.h"
#include "fuzz/triage/recheck.h"
#include "fuzz/triage/triage.h"
#include "fuzz/triage/value_sorter.h"
#include "harness/run/session.h"
#include "harness/target/user_target.h"

namespace tilefuzz {
namespace {

constexpr std::chrono::seconds kTimeForEach{120};
constexpr std::chrono::seconds kFirstTurn{4};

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

// Failures take turns, so that one that is slow to shrink holds up no other.
class Triager {
 public:
  explicit Triager(WorkerContext& context)
      : context_(context),
        job_(context.job),
        control_(context.control),
        generator_(job_.generator(context.space)),
        space_(space_to_search(context, generator_, inherited_cases(context.space, context.journal, job_.blank()))) {}

  void run() {
    recheck();
    while (!must_stop_()) {
      const bool workers_done = control_.workers_done;
      take_new_failures();
      if (give_each_a_turn()) continue;
      if (workers_done) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    take_new_failures();
    // One that has had a turn is settled from the cases that it has run. The campaign closes the others, or only their
    // entries where they seem to be bugs of their own.
    for (const Failure& failure : waiting_) {
      if (!failure.is_reproduced && !failure.seems_another_bug) context_.queue.add(failure);
    }
    for (Failure& failure : waiting_) {
      if (failure.is_reproduced) handle(failure);
    }
    if (const std::optional<std::string> note = context_.intake.note_on_lookalikes())
      context_.tally.notes.insert(*note);
  }

 private:
  // On a GPU it has an executor of its own: else each of its cases would wait for a worker's batch, and the workers for
  // a new executor after each fault.
  Runner& choose_runner(const Case& c) {
    if (job_.executor_fd < 0) return context_.runner;
    session_ = std::make_unique<Session>(job_.target, job_.device, job_.watchdog_seconds);
    session_->runner.set_strict(job_.is_strict);
    session_->runner.set_cancel(must_stop_);
    try {
      session_->runner.run(c);
      return session_->runner;
    } catch (const CannotCheck&) {
      return context_.runner;  // A GPU in exclusive mode has room for one process.
    } catch (const Cancelled&) {
      return context_.runner;
    }
  }

  Triage& triage_for(const Failure& failure) {
    if (triage_) return *triage_;
    const auto is_wanted = [this](const Case& c) { return generator_.meets_pins(c) && !context_.intake.is_full(); };
    return triage_.emplace(choose_runner(failure.c), space_, context_.journal, context_.intake,
                           Triage::Options{.time_for_each = kTimeForEach, .explain = explain, .is_wanted = is_wanted});
  }

  void recheck() {
    context_.runner.set_cancel(must_stop_);
    Rechecked rechecked = recheck_findings(context_.runner, context_.journal, context_.intake, job_.blank());
    control_.rechecked = true;
    context_.tally.notes.insert(rechecked.notes.begin(), rechecked.notes.end());
    context_.report();
    waiting_.assign(rechecked.to_triage.begin(), rechecked.to_triage.end());
    for (Failure& failure : rechecked.to_measure) {
      const std::string key = std::exchange(failure.entry, {});
      if (must_stop_() || triage_for(failure).measure_again(key, failure, must_stop_)) continue;
      context_.journal.set_status(key, space_.arch(), KnownStatus::fails, Journal::Standing::lapsed);
      context_.tally.notes.insert("the case of the known finding " + context_.journal.find(key)->identity.id +
                                  " now shrinks further, so the bug has changed, and that finding covers nothing");
      waiting_.push_back(failure);
    }
  }

  void take_new_failures() {
    context_.queue.drain([this](Failure failure) {
      if (compiles_slowly(job_.target) && value_sorter_.add(failure)) {
        context_.intake.enter(failure);
        failure.seems_another_bug = !failure.entry.empty();
      }
      if (!failure.entry.empty() || std::ssize(waiting_) < FailureQueue::kMostWaiting)
        waiting_.push_back(std::move(failure));
    });
  }

  // Returns whether any was worked on.
  bool give_each_a_turn() {
    bool has_worked = false;
    for (auto failure = waiting_.begin(); failure != waiting_.end() && !must_stop_();) {
      const bool is_done = handle(*failure);
      has_worked |= is_done || failure->is_reproduced;
      failure = is_done ? waiting_.erase(failure) : std::next(failure);
    }
    return has_worked;
  }

  // False where it is put off.
  bool handle(Failure& failure) {
    // Going over the cases of its earlier turns takes a moment, so turns grow.
    const auto turn = std::clamp<Clock::duration>(failure.spent, kFirstTurn, 3 * kFirstTurn);
    const Triage::Outcome outcome = triage_for(failure).handle(failure, must_stop_, turn);
    if (outcome == Triage::Outcome::no_finding)
      context_.tally.notes.insert(
          "a case passed the watchdog's limit once, and not again. If the GPU is shared, raise --watchdog.");
    if (job_.max_findings > 0 && context_.journal.count_new(true) >= job_.max_findings) control_.finished = true;
    return outcome != Triage::Outcome::put_off;
  }

  WorkerContext& context_;
  const Assignment& job_;
  Control& control_;
  Generator generator_;
  Space space_;
  ValueSorter value_sorter_{context_.space};
  std::unique_ptr<Session> session_;
  std::optional<Triage> triage_;
  std::list<Failure> waiting_;
  Cancel must_stop_ = [this] { return control_.interrupted || context_.is_late(kGrace); };
};

}  // namespace

void run_triager(WorkerContext& context) { Triager(context).run(); }

}  // namespace tilefuzz
