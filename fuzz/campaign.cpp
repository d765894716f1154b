#include "fuzz/campaign.h"

#include <fmt/format.h>
#include <poll.h>

#include <csignal>
#include <list>

#include "fuzz/assignment.h"
#include "fuzz/journal.h"
#include "harness/executor/service.h"
#include "harness/system/text.h"

namespace tilefuzz {
namespace {

class WorkerProcess {
 public:
  explicit WorkerProcess(Assignment assignment) : WorkerProcess(std::move(assignment), Connection::make_pair()) {}

  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  [[nodiscard]] const Connection& connection() const { return connection_; }
  [[nodiscard]] std::string output() const { return output_.read_from(0); }
  Exit wait() { return process_.wait(std::chrono::seconds(10)).value_or(Exit{.signal = SIGKILL}); }

 private:
  WorkerProcess(Assignment assignment, std::pair<Connection, Descriptor> ends)
      : assignment_(std::move(assignment)), connection_(std::move(ends.first)), process_(command(ends.second.fd())) {
    connection_.send(assignment_);
  }

  [[nodiscard]] Command command(int socket) const {
    Command command{.arguments = {own_executable(), "__worker", std::to_string(socket)},
                    .output = output_.fd(),
                    .inherited = {socket, assignment_.control_fd, assignment_.journal_fd}};
    if (assignment_.executor_fd >= 0) command.inherited.push_back(assignment_.executor_fd);
    return command;
  }

  Assignment assignment_;
  Connection connection_;
  Descriptor output_ = Descriptor::anonymous_file();
  Process process_;
};

class Campaign {
 public:
  Campaign(const CampaignOptions& options, const CampaignObserver& observer) : options_(options), observer_(observer) {}

  CampaignResult run(const std::vector<Subject>& subjects) {
    Json targets = Json::array();
    int64_t cases = 0;
    for (size_t i = 0; i < subjects.size(); ++i) {
      const auto remaining = static_cast<int64_t>(subjects.size() - i);
      const Clock::time_point begun = Clock::now();
      tally_ = {};
      control_.cases_left = options_.cases ? ceil_div(*options_.cases - cases, remaining) : INT64_MAX;
      try {
        if (!control_.interrupted && !control_.finished) fuzz(subjects[i], deadline_among(remaining));
      } catch (const std::exception&) {
        fail();
      }
      cases += tally_.cases;
      targets.push_back(tally_.summary(subjects[i].target.name, subjects[i].device));
      targets.back()["seconds"] = std::round(seconds_since(begun) * 100) / 100;
    }
    announce_findings(true);

    Json findings = Json::array();
    for (const Journal::Entry& entry : journal_.read()) {
      findings.push_back(entry.summary);
      findings.back()["repeats"] = entry.repeats;
    }
    auto summary = std::make_shared<Json>(make_summary("fuzz", seconds_since(started_), targets, findings));
    (*summary)["seed"] = options_.seed;
    return {.summary = std::move(summary), .error = error_};
  }

 private:
  // An even share of the time that is left.
  [[nodiscard]] int64_t deadline_among(int64_t subjects) const {
    if (!options_.seconds) return INT64_MAX;
    const double share = (*options_.seconds - seconds_since(started_)) / static_cast<double>(subjects);
    return Clock::now().time_since_epoch().count() + static_cast<int64_t>(share * 1e9);
  }

  // Keeps the exception being handled, if it is the first, and winds the campaign up.
  void fail() {
    if (!error_) error_ = std::current_exception();
    control_.interrupted = true;
  }

  void fuzz(const Subject& subject, int64_t deadline) {
    const Clock::time_point begun = Clock::now();
    std::optional<ExecutorService> gpu;
    if (!subject.device.emulated())
      gpu.emplace(subject.target, subject.device, options_.jobs, options_.watchdog_seconds);
    Assignment assignment{.target = subject.target,
                          .device = subject.device,
                          .faults = subject.faults,
                          .pins = subject.pins,
                          .workers = static_cast<uint32_t>(options_.jobs),
                          .corpus = options_.corpus,
                          .out = options_.out,
                          .max_findings = options_.max_findings,
                          .watchdog_seconds = options_.watchdog_seconds,
                          .started = started_.time_since_epoch().count(),
                          .deadline = deadline,
                          .control_fd = control_file_.fd(),
                          .journal_fd = journal_file_.fd(),
                          .executor_fd = gpu ? gpu->shared_fd() : -1};
    std::list<WorkerProcess> workers;
    for (; assignment.worker < assignment.workers; ++assignment.worker) {
      assignment.seed = Random(options_.seed, assignment.worker).next();
      workers.emplace_back(assignment);
    }

    for (Clock::time_point shown = begun; !workers.empty();) {
      hear_from(workers);
      if (observer_.interrupted()) control_.interrupted = true;
      if (seconds_since(shown) < 0.2) continue;
      shown = Clock::now();
      announce_findings(false);
      observer_.progress(tally_.summary(subject.target.name, subject.device), seconds_since(begun),
                         std::ssize(announced_), journal_.read().size() > announced_.size());
    }
    if (gpu) gpu->note_output(tally_.notes);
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
        } else if (const std::optional<Assignment> again = bury(*current)) {
          workers.emplace_back(*again);
        }
      } catch (const std::exception&) {
        fail();
      }
      if (!message) workers.erase(current);
    }
  }

  // A worker that was killed from outside, as for lack of memory, is replaced.
  std::optional<Assignment> bury(WorkerProcess& worker) {
    constexpr int kMostReplacements = 32;
    constexpr std::string_view kWarning = "tilefuzz: ";
    const Exit exit = worker.wait();
    for (const std::string& line : split(worker.output(), '\n')) {
      if (line.starts_with(kWarning)) tally_.notes.insert(line.substr(kWarning.size()));
    }
    if (exit.succeeded() || control_.interrupted) return std::nullopt;
    if ((exit.signal != SIGKILL && exit.signal != SIGTERM) || ++replacements_ > kMostReplacements) {
      throw CannotCheck(fmt::format("a worker {}, which is a bug in tilefuzz. It wrote:\n{}", exit.describe(),
                                    tail_of(worker.output(), 10)));
    }
    tally_.notes.insert(fmt::format("a worker {}, and was replaced", exit.describe()));
    Assignment again = worker.assignment();
    again.seed = Random(again.seed).next();
    return again;
  }

  void announce_findings(bool unsettled_too) {
    for (const Journal::Entry& entry : journal_.read()) {
      if ((entry.settled || unsettled_too) && announced_.insert(entry.summary["case"]).second)
        observer_.found(entry.summary);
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
  std::set<std::string> announced_;
  Tally tally_;
  int replacements_ = 0;
  std::exception_ptr error_;
};

}  // namespace

CampaignResult run_campaign(const std::vector<Subject>& subjects, const CampaignOptions& options,
                            const CampaignObserver& observer) {
  return Campaign(options, observer).run(subjects);
}

}  // namespace tilefuzz
