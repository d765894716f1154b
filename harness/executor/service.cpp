#include "harness/executor/service.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "base/text.h"
#include "harness/executor/host_code.h"
#include "harness/target/support.h"
#include "harness/target/wire.h"

namespace tilefuzz {

using protocol::Phase;

ExecutorService::ExecutorService(const Target& target, DeviceSpec device, uint32_t channels, double watchdog_seconds,
                                 bool keeps_spares)
    : target_(target),
      device_(std::move(device)),
      watchdog_seconds_(watchdog_seconds),
      keeps_spares_(keeps_spares),
      shared_(Descriptor::anonymous_file(protocol::SharedArea::size_for(channels))),
      area_(shared_.fd()) {
  protocol::Header& header = area_.header();
  header.channels = channels;
  header.watchdog_nanoseconds = static_cast<int64_t>(watchdog_seconds * 1e9);
  sem_init(&header.work, 1, 0);
  for (uint32_t i = 0; i < channels; ++i) sem_init(&area_.channel(i).finished, 1, 0);
  supervisor_ = std::thread(&ExecutorService::supervise, this);
}

ExecutorService::~ExecutorService() {
  closing_ = true;
  supervisor_.join();
}

void ExecutorService::note_output(std::set<std::string>& notes) const {
  const std::string output(trim(output_.read_from(0)));
  if (output.empty()) return;
  notes.insert("the target prints to stdout or stderr, which is kept apart from this output. It began: " +
               output.substr(0, std::min<size_t>(output.find('\n'), 200)));
}

Command ExecutorService::executor_command(int number) const {
  Command command{.arguments = target_.host_command,
                  .environment = target_.host_environment,
                  .output = output_.fd(),
                  .inherited = {shared_.fd()}};
  command.arguments.insert(command.arguments.end(),
                           {"execute", std::to_string(shared_.fd()), device_.name(), std::to_string(number)});
  return command;
}

std::optional<Exit> ExecutorService::watch(Process& process, int number) {
  constexpr off_t kMostOutput = 1 << 20;
  protocol::Header& header = area_.header();
  header.phase = Phase::starting;
  header.deadline = header.preparing_until = header.watched_since = 0;
  header.error.size = 0;
  header.serving = number;
  // Each job on the GPU has the whole of the watchdog's time.
  uint32_t awaited = 0;
  int64_t awaited_since = 0;
  while (!closing_) {
    if (const std::optional<Exit> exit = process.wait(std::chrono::milliseconds(12))) return exit;
    const int64_t now = Clock::now().time_since_epoch().count();
    if (const uint32_t job = area_.channel(header.active_channel).awaited_job(); std::exchange(awaited, job) != job)
      awaited_since = now;
    const int64_t deadline = header.deadline;
    const double patience = area_.channel(header.active_channel).slots[awaited].options.patience;
    const auto more = static_cast<int64_t>(static_cast<double>(header.watchdog_nanoseconds) * (patience - 1));
    if (deadline != 0 && now > std::max(deadline, awaited_since + header.watchdog_nanoseconds) + more) break;
    if (lseek(output_.fd(), 0, SEEK_END) > kMostOutput && ftruncate(output_.fd(), kMostOutput / 256) != 0)
      throw_errno("cannot trim a log");
  }
  return std::nullopt;
}

void ExecutorService::supervise() {
  // A GPU may refuse a new context for a moment after the last one was torn down.
  constexpr int kMostFailedStarts = 3;
  constexpr int kMostSpares = 3;
  protocol::Header& header = area_.header();
  try {
    std::map<int, Process> executors;  // By number. The first serves.
    int started = 0;
    size_t spares = 0;
    bool has_room_for_spares = keeps_spares_ && !device_.emulated();
    for (int failed_starts = 0;;) {
      for (; executors.size() <= spares; ++started) executors.try_emplace(started + 1, executor_command(started + 1));
      const std::optional<Exit> exit = watch(executors.begin()->second, executors.begin()->first);
      if (closing_) return;
      executors.erase(executors.begin());
      const Phase phase = header.phase;
      // As on a GPU in exclusive mode, or where the target takes most of its memory.
      if (phase == Phase::starting && spares > 0) {
        has_room_for_spares = false;
        executors.clear();
      }
      spares = has_room_for_spares && phase != Phase::starting ? std::clamp(available_cores() / 4, 1, kMostSpares) : 0;
      failed_starts = phase == Phase::starting ? failed_starts + 1 : 0;
      if (failed_starts == kMostFailedStarts) {
        give_up(exit);
        return;
      }
      if (phase == Phase::harness || phase == Phase::emulator || phase == Phase::target) settle_job(exit, phase);
    }
  } catch (const std::exception&) {
    protocol::note_current_error(header.error);
    header.broken = true;
  }
}

void ExecutorService::give_up(const std::optional<Exit>& exit) {
  if (exit && exit->was_ended_from_outside()) throw CannotCheck("the executor " + exit->describe() + " at every start");
  if (area_.header().error.size == 0) {
    throw BadInput(fmt::format("its process {} while loading. It wrote:\n{}", exit.value_or(Exit{}).describe(),
                               tail_of(output_.read_from(0), 20)));
  }
  area_.header().broken = true;
}

void ExecutorService::explain_death(const Exit& exit, Phase phase) const {
  const std::string output = tail_of(output_.read_from(0), 12);
  if (phase != Phase::target || exit.was_ended_from_outside()) {
    throw CaseEnded({.status = Status::unrunnable,
                     .reason = fmt::format("the executor {}, through no fault of the kernel", exit.describe()),
                     .detail = output});
  }
  if (const std::optional<std::string> missing = missing_runtime_function(tail_of(output, 1));
      missing && exit.code == 127) {
    throw CaseEnded(Status::unrunnable,
                    device_.emulated() ? not_in_shim(*missing) : "no library that is loaded has " + *missing);
  }
  if (exit.signal == 0) {
    throw BadInput(fmt::format("it called exit({}) in the middle of a case. To decline a case, refuse it.{}", exit.code,
                               output.empty() ? "" : " It wrote:\n" + output));
  }
  // The HIP runtime reports a GPU's page fault by aborting.
  const bool page_fault = exit.signal == SIGABRT && tail_of(output, 4).find("Memory access fault") != std::string::npos;
  throw CaseEnded(
      Result::failure(page_fault ? Kind::out_of_bounds : Kind::crash, "the executor " + exit.describe(), output));
}

void ExecutorService::settle_job(const std::optional<Exit>& exit, Phase phase) {
  protocol::Channel& channel = area_.channel(area_.header().active_channel);
  protocol::JobSlot& job = channel.slots[exit ? channel.latest_job : channel.awaited_job()];
  // The next executor runs what is not done, and this job too if someone else was the killer.
  if (job.is_done || (exit && exit->was_ended_from_outside() && ++job.interruptions < 3)) return;
  try {
    // The runtime shim had failed a call, and that is why the target died or hung.
    if (job.error.size != 0) rethrow_if_error(unpack(job.error.view()));
    if (exit) explain_death(*exit, phase);
    const double seconds = watchdog_seconds_ * job.options.patience;
    throw CaseEnded(Result::failure(Kind::hang, fmt::format("the case was still running after {} s", seconds)));
  } catch (const std::exception&) {
    protocol::note_current_error(job.error);
  }
  job.is_done = job.ended_executor = true;
  channel.finish();
}

}  // namespace tilefuzz
