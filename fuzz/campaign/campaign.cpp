#include "fuzz/campaign/campaign.h"

#include <fmt/format.h>
#include <poll.h>

#include <deque>
#include <list>

#include <future>
#include "base/text.h"
#include "fuzz/campaign/merge_rules.h"
#include "fuzz/campaign/worker_process.h"
#include "fuzz/search/config_count.h"
#include "fuzz/search/corpus.h"
#include "fuzz/triage/journal.h"
#include "harness/executor/service.h"
#include "harness/model/summary_file.h"
#include "harness/space/slips.h"

namespace tilefuzz {
namespace {

// Processes take turns on a GPU, so several gain only where the host sets the pace.
uint32_t count_executors(const Subject& subject, uint32_t workers) {
  constexpr size_t kBytesForEach = size_t{4} << 30;
  size_t count = std::min<size_t>(subject.target.declaration.host_bound_executors, workers / subject.devices.size());
  for (const DeviceSpec& device : subject.devices)
    count = std::min(count, device.compute_mode == 0 ? device.memory_bytes / kBytesForEach : 1);
  return static_cast<uint32_t>(std::max<size_t>(count, 1));
}

class Campaign {
 public:
  Campaign(const CampaignOptions& options, const CampaignObserver& observer) : options_(options), observer_(observer) {}

  CampaignResult run(const std::vector<Subject>& subjects) {
    for (const KnownFinding& known : options_.known) journal_.add_known(known);
    for (const Finding& finding : options_.resumed) journal_.inherit(finding);
    for (const Subject& subject : subjects) targets_.push_back(subject.summary({}));
    int64_t cases = 0;
    for (size_t i = 0; i < subjects.size(); ++i) {
      const auto remaining = static_cast<int64_t>(subjects.size() - i);
      tally_ = {};
      control_.cases_left = options_.cases ? ceil_div(*options_.cases - cases, remaining) : INT64_MAX;
      begun_ = Clock::now();
      try {
        if (!control_.interrupted && !control_.finished) fuzz(subjects[i], targets_[i], deadline_among(remaining));
      } catch (const std::exception&) {
        fail();
      }
      cases += tally_.cases;
      importing_seconds_ += 1e-9 * static_cast<double>(control_.importing.exchange(0));
      update(subjects[i], targets_[i]);
    }
    announce_findings(true);
    return {.summary = summary(), .error = error_};
  }

 private:
  void update(const Subject& subject, TargetSummary& entry) const {
    TargetSummary before = std::exchange(entry, subject.summary(tally_));
    entry.legal_configs = before.legal_configs;
    entry.seconds = seconds_since(begun_);
    entry.coverage.growth = std::move(before.coverage.growth);
    entry.coverage.add(Milestone{.seconds = *entry.seconds,
                                 .configs = entry.configs,
                                 .edge_cases = entry.count_edge_cases(),
                                 .lines = entry.coverage.count_lines(true),
                                 .kernels = std::ssize(entry.coverage.kernels)});
  }

  Summary summary() {
    Summary summary = make_summary(RunKind::fuzz, seconds_since(started_), targets_);
    summary.findings = fold_findings(journal_.new_findings());
    summary.known = journal_.known_outcomes();
    summary.limits = options_.limits;
    summary.seed = options_.seed;
    summary.shard = options_.shard;
    summary.interrupted = control_.interrupted;
    return summary;
  }

  // Whenever the findings change, and now and then.
  void keep_progress() {
    constexpr double kEverySeconds = 5;
    std::string findings = "findings:";
    for (const Journal::Entry& entry : journal_.read()) findings += entry.identity.id + (entry.settled ? " " : "? ");
    if (!options_.keeps_progress || (findings == kept_findings_ && seconds_since(kept_at_) < kEverySeconds)) return;
    kept_findings_ = findings;
    kept_at_ = Clock::now();
    try {
      write_summary(summary(), options_.out / kProgressFile);
    } catch (const std::system_error& error) {
      tally_.notes.insert(error.what());
    }
  }

  // An even share of the time that is left.
  [[nodiscard]] int64_t deadline_among(int64_t subjects) const {
    if (!options_.seconds) return INT64_MAX;
    const double share =
        (*options_.seconds + importing_seconds_ - seconds_since(started_)) / static_cast<double>(subjects);
    return Clock::now().time_since_epoch().count() + static_cast<int64_t>(share * 1e9);
  }

  // Keeps the exception being handled, if it is the first, and winds the campaign up.
  void fail() {
    if (!error_) error_ = std::current_exception();
    control_.interrupted = true;
  }

  [[nodiscard]] Assignment assignment_for(const Subject& subject, int64_t deadline) const {
    const int64_t now = Clock::now().time_since_epoch().count();
    const Shard shard = options_.shard.value_or(Shard{});
    const auto shard_from_zero = static_cast<uint32_t>(shard.index % shard.count);
    return {.target = subject.target,
            .faults = subject.faults,
            .pins = subject.pins,
            .shared_seed = Random(options_.seed, ~uint64_t{shard_from_zero}).next(),
            .workers = static_cast<uint32_t>(std::max<int64_t>(options_.jobs, std::ssize(subject.devices))),
            .shard = shard_from_zero,
            .shards = static_cast<uint32_t>(shard.count),
            .corpus = options_.corpus,
            .replay_until_cases_left = control_.cases_left / 3 * 2,
            .replay_deadline = now + (deadline - now) / 3,
            .out = options_.out,
            .max_findings = options_.max_findings,
            .watchdog_seconds = options_.watchdog_seconds,
            .stuck_after_seconds = options_.stuck_after_seconds,
            .is_strict = options_.is_strict,
            .started = started_.time_since_epoch().count(),
            .deadline = deadline,
            .control_fd = control_file_.fd(),
            .journal_fd = journal_file_.fd()};
  }

  void fuzz(const Subject& subject, TargetSummary& entry, int64_t deadline) {
    keep_progress();
    const Space space(subject.target.declaration, subject.devices.front().arch);
    std::future<ConfigCount> legal_configs = std::async(std::launch::async, count_configs, std::cref(space));
    const Descriptor queue_file = Descriptor::anonymous_file();
    control_.queue.waiting = 0;
    control_.queue.offset = 0;
    control_.workers_done = false;
    control_.faults.clear();
    control_.rechecked = !inherits_findings(subject);

    Assignment assignment = assignment_for(subject, deadline);
    assignment.queue_fd = queue_file.fd();
    assignment.executors = count_executors(subject, assignment.workers);
    const size_t devices = subject.devices.size();
    std::deque<ExecutorService> services;
    for (size_t place = 0; place < devices * assignment.executors && !subject.devices.front().emulated(); ++place) {
      services.emplace_back(subject.target, subject.devices[place % devices], assignment.workers + 1,
                            options_.watchdog_seconds, assignment.executors == 1);
    }
    const auto assignment_of = [&](uint32_t worker) {
      const size_t place = worker % (devices * assignment.executors);
      assignment.worker = worker;
      assignment.device = subject.devices[place % devices];
      assignment.executor_fd = services.empty() ? -1 : services[place].shared_fd();
      assignment.has_first_executor = place < devices;
      assignment.seed = Random(options_.seed, worker + (uint64_t{assignment.shard} << 32)).next();
      return assignment;
    };
    std::list<WorkerProcess> workers;
    for (uint32_t worker = 0; worker < assignment.workers; ++worker) workers.emplace_back(assignment_of(worker));
    const Assignment triager = assignment_of(assignment.workers);
    watch(workers, triager, subject, entry);

    close_queue(triager, space);
    if (!services.empty()) services.front().note_output(tally_.notes);
    if (tally_.cases > 0 && !triager.device.compiles_only) {
      for (std::string& slip : find_slips(space, tally_.keys_read)) tally_.notes.insert(std::move(slip));
    }
    entry.legal_configs = legal_configs.get();
    tally_.pruned = Corpus::prune(options_.corpus, space, subject.target.name, tally_.added);
  }

  bool inherits_findings(const Subject& subject) {
    return std::ranges::any_of(journal_.read(), [&](const Journal::Entry& entry) {
      return (entry.known || entry.inherited) && is_same_target(entry.identity.target, subject.target.name);
    });
  }

  // The triager starts once there is work for it. All stop by themselves, but one that is deep in a reference is not
  // waited for.
  void watch(std::list<WorkerProcess>& workers, const Assignment& triager, const Subject& subject,
             TargetSummary& entry) {
    constexpr std::chrono::nanoseconds kTimeToSave = std::chrono::seconds(2);
    int64_t deadline = triager.deadline;
    bool has_triager = false;
    for (Clock::time_point shown = Clock::now(); !workers.empty();) {
      hear_from(workers);
      const bool has_work = !control_.rechecked || control_.queue.waiting > 0;
      if (has_work && !control_.interrupted && !std::exchange(has_triager, true)) workers.emplace_back(triager);
      control_.workers_done =
          std::ranges::all_of(workers, [](const WorkerProcess& each) { return each.assignment().is_triager(); });

      const int64_t now = Clock::now().time_since_epoch().count() - control_.importing;
      if (observer_.interrupted()) control_.interrupted = true;
      if (control_.interrupted) deadline = std::min(deadline, now);
      const std::chrono::nanoseconds late(now - deadline);
      workers.remove_if([&](const WorkerProcess& each) {
        if (late < kGrace + kTimeToSave) return false;
        return !each.assignment().is_triager() || late > kGrace + kTimeToSave * (1 + journal_.count_new(false));
      });
      if (seconds_since(shown) < 0.2) continue;
      shown = Clock::now();
      update(subject, entry);
      announce_findings(false);
      const int64_t findings = journal_.count_new(false);
      observer_.progress(entry, seconds_since(begun_), findings, findings > journal_.count_new(true));
    }
  }

  // What triage had no time for is kept as it stands.
  void close_queue(const Assignment& triager, const Space& space) {
    Intake intake(space, journal_, triager.target.name, triager.intake_options());
    FailureQueue(triager.queue_fd, control_.queue, space, triager.blank()).drain([&](const Failure& failure) {
      if (const std::optional<std::string> sentence = intake.close(failure)) add_once(tally_.unfinished, *sentence);
    });
    intake.close_entries();
    if (const std::optional<std::string> note = intake.note_on_lookalikes()) tally_.notes.insert(*note);
  }

  void hear_from(std::list<WorkerProcess>& workers) {
    std::vector<pollfd> sockets;
    sockets.reserve(workers.size());
    for (const WorkerProcess& worker : workers)
      sockets.push_back({.fd = worker.connection().fd(), .events = POLLIN, .revents = 0});
    if (poll(sockets.data(), sockets.size(), 50) <= 0) return;
    auto worker = workers.begin();
    for (const pollfd& socket : sockets) {
      const auto current = worker++;
      if (socket.revents == 0) continue;
      const std::optional<Message> message = current->connection().receive();
      try {
        if (message) {
          rethrow_if_error(*message);
          tally_.merge((*message)["tally"]);
        } else if (const std::optional<Assignment> again = reap(*current)) {
          workers.emplace_back(*again);
        }
      } catch (const std::exception&) {
        fail();
      }
      if (!message) workers.erase(current);
    }
  }

  // A worker that was killed from outside, as for lack of memory, is replaced.
  std::optional<Assignment> reap(WorkerProcess& worker) {
    constexpr int kMostReplacements = 32;
    const Exit exit = worker.wait();
    for (const std::string& warning : worker.warnings()) {
      if (!warning.empty()) tally_.notes.insert(warning);
    }
    if (exit.succeeded() || control_.interrupted) return std::nullopt;
    if (!exit.was_ended_from_outside() || ++replacements_ > kMostReplacements) {
      throw CannotCheck(fmt::format("a worker {}, which is a bug in tilefuzz. It wrote:\n{}", exit.describe(),
                                    tail_of(worker.output(), 10)));
    }
    tally_.notes.insert(fmt::format("a worker {}, and was replaced", exit.describe()));
    Assignment again = worker.assignment();
    if (again.is_triager()) hand_on_unsettled();
    again.is_replacement = true;
    again.seed = Random(again.seed).next();
    return again;
  }

  void hand_on_unsettled() {
    for (const Journal::Entry& entry : std::vector(journal_.read())) {
      if (!entry.settled && entry.finding) journal_.inherit(*entry.finding);
    }
  }

  // A finding is in the progress file before anyone is told of it.
  void announce_findings(bool unsettled_too) {
    const std::vector<Journal::Entry> entries = journal_.read();
    keep_progress();
    for (const Journal::Entry& entry : entries) {
      if (entry.known || !entry.finding) continue;
      const Finding& finding = *entry.finding;
      const bool is_final = entry.settled || unsettled_too;
      const bool is_first_sight = seen_.insert(entry.key).second;
      if (is_first_sight && !is_final && !entry.inherited) observer_.seen(finding);
      if (!is_final || !announced_.insert(finding.case_path).second) continue;
      try {
        observer_.found(finding);
        if (!options_.corpus.empty() && finding.shrunk) Corpus::keep_finding(options_.corpus, finding);
      } catch (const std::system_error& error) {
        tally_.notes.insert(error.what());
      }
    }
  }

  const CampaignOptions& options_;
  const CampaignObserver& observer_;
  Clock::time_point started_ = Clock::now();
  Descriptor control_file_ = Descriptor::anonymous_file(sizeof(Control));
  Mapping control_mapping_{control_file_.fd()};
  Control& control_ = *reinterpret_cast<Control*>(control_mapping_.data());
  Descriptor journal_file_ = Descriptor::anonymous_file();
  Journal journal_{journal_file_.fd()};
  std::set<std::string> seen_;       // The journal's keys.
  std::set<std::string> announced_;  // Case files.
  std::string kept_findings_;
  Clock::time_point kept_at_;
  std::vector<TargetSummary> targets_;
  Clock::time_point begun_;  // These two are of the subject that is running.
  Tally tally_;
  int replacements_ = 0;
  double importing_seconds_ = 0;
  std::exception_ptr error_;
};

}  // namespace

TargetSummary Subject::summary(const Tally& tally) const {
  TargetSummary summary = tally.summary(target, devices.front());
  if (!note.empty()) summary.notes.push_back(note);
  for (const auto& [key, values] : pins) summary.pins.push_back(key + "=" + values);
  for (size_t i = 1; i < devices.size(); ++i) summary.device += "," + devices[i].name();
  return summary;
}

CampaignResult run_campaign(const std::vector<Subject>& subjects, const CampaignOptions& options,
                            const CampaignObserver& observer) {
  return Campaign(options, observer).run(subjects);
}

}  // namespace tilefuzz
