#include "fuzz/campaign/context.h"

#include <thread>
#include "harness/executor/protocol.h"

namespace tilefuzz {
namespace {

std::unique_ptr<ExecutorService> executor_for(const Assignment& job) {
  if (job.executor_fd >= 0 || job.device.compiles_only) return nullptr;
  return std::make_unique<ExecutorService>(job.target, job.device, 1, job.watchdog_seconds);
}

}  // namespace

WorkerContext::WorkerContext(Assignment assignment, const Connection& campaign)
    : job(std::move(assignment)),
      campaign(campaign),
      shared(job.control_fd),
      control(*reinterpret_cast<Control*>(shared.data())),
      space(job.target.declaration, job.device.arch),
      own_executor(executor_for(job)),
      runner(job.target, space, job.device, own_executor ? own_executor->shared_fd() : job.executor_fd,
             own_executor ? 0 : job.worker),
      journal(job.journal_fd),
      intake(space, journal, job.target.name, job.intake_options()),
      queue(job.queue_fd, control.queue, space, job.blank()) {
  runner.set_strict(job.is_strict);
}

void WorkerContext::await_import() const {
  // An import that has ended once, for the declaration, and now does not, is left to the deadline.
  constexpr std::chrono::minutes kLongest{5};
  if (job.target.python_file.empty() || job.device.compiles_only || job.is_replacement) return;
  const protocol::SharedArea area(own_executor ? own_executor->shared_fd() : job.executor_fd);
  const protocol::Header& header = area.header();
  const Clock::time_point started = Clock::now();
  while (header.phase == protocol::Phase::starting && !header.broken && !control.interrupted &&
         Clock::now() - started < kLongest) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    control.importing = std::max<int64_t>(control.importing, (Clock::now() - started).count());
  }
}

void WorkerContext::report() {
  if (own_executor) own_executor->note_output(tally.notes);
  tally.keys_read = runner.keys_read();
  campaign.send({{"tally", std::exchange(tally, {})}});
}

}  // namespace tilefuzz
