#include "emulator/scheduler.h"

#include <fmt/format.h>

#include <vector>

#include "base/random.h"
#include "emulator/stop.h"
#include "emulator/waiting.h"

namespace tilefuzz::emu {
namespace {

// A workgroup is resident from when the GPU has room for it. It gets its state only when it first runs, so a kernel
// whose workgroups never wait for each other runs them one at a time.
class Scheduler {
 public:
  Scheduler(const Launch& launch, Backlog& backlog, const MakeWorkgroup& make_workgroup)
      : launch_(launch),
        backlog_(backlog),
        make_workgroup_(make_workgroup),
        random_(launch.schedule_seed, UINT64_MAX) {}

  void run() {
    for (admit(); !admitted_.empty() || !running_.empty(); admit()) {
      while (!admitted_.empty() && running_.size() < wanted_) start_one();
      run_round();
    }
  }

 private:
  // Room is given in the order of the grid, as on hardware: stream-K kernels rely on it.
  void admit() {
    while (!backlog_.empty() && admitted_.size() + running_.size() < backlog_.room)
      admitted_.push_back(backlog_.next++);
  }

  void start_one() {
    const size_t drawn = random_.below(admitted_.size());
    std::swap(admitted_[launch_.reverses_waves ? admitted_.size() - 1 - drawn : drawn], admitted_.back());
    const uint64_t index = admitted_.back();
    admitted_.pop_back();
    if (spare_.empty()) spare_.push_back(make_workgroup_());
    running_.push_back(std::move(spare_.back()));
    spare_.pop_back();
    running_.back()->start(index, Random(launch_.schedule_seed, index).next());
  }

  void run_round() {
    // Enough for workgroups that take turns at a queue or a lock to meet there.
    constexpr size_t kMingling = 16;
    random_.shuffle(running_);
    bool all_wait = true;
    bool needs_others = false;
    int64_t waited = 0;
    for (std::unique_ptr<Workgroup>& workgroup : running_) {
      const Turn turn = workgroup->take_turn();
      (turn.end == Turn::End::waiting ? waited : spent_) += turn.instructions;
      all_wait &= turn.end == Turn::End::waiting;
      needs_others |= turn.end == Turn::End::waiting || turn.end == Turn::End::out_of_time;
      if (turn.end == Turn::End::finished) {
        spare_.push_back(std::move(workgroup));
      } else if (spent_ > launch_.budget) {
        hang(fmt::format("was still running after {} instructions", launch_.budget), workgroup->position());
      }
    }
    std::erase(running_, nullptr);
    if (spent_ > launch_.budget && (!backlog_.empty() || !admitted_.empty())) {
      hang(fmt::format("had started {} of its {} workgroups after {} instructions", backlog_.next - admitted_.size(),
                       backlog_.total, launch_.budget));
    }
    // Doubling keeps down the time that the earlier ones spend spinning.
    wanted_ = std::max<size_t>(2 * running_.size(), 1);
    if (!needs_others) wanted_ = std::min(wanted_, kMingling);
    if (all_wait && admitted_.empty()) {
      check_stall(waited);
    } else {
      stall_.end();
    }
  }

  void check_stall(int64_t instructions) {
    const auto digest = [&] {
      uint64_t sum = 0;
      for (const std::unique_ptr<Workgroup>& workgroup : running_) sum += workgroup->digest();
      return sum;
    };
    if (!stall_.is_endless(instructions, digest)) return;
    std::string why = "never ends: each running workgroup waits for a flag that none of them sets";
    if (!backlog_.empty()) {
      why += fmt::format(". The GPU has room for {} of its {} workgroups, so the others never start", backlog_.room,
                         backlog_.total);
    }
    hang(why, running_.front()->position());
  }

  [[noreturn]] void hang(const std::string& what, const std::string& where = {}) const {
    throw Stop(Stop::Reason::hang, launch_.kernel + " " + what, where);
  }

  const Launch& launch_;
  Backlog& backlog_;
  const MakeWorkgroup& make_workgroup_;
  Random random_;
  std::vector<uint64_t> admitted_;  // Resident, and yet to run.
  std::vector<std::unique_ptr<Workgroup>> running_;
  std::vector<std::unique_ptr<Workgroup>> spare_;
  size_t wanted_ = 1;
  int64_t spent_ = 0;
  Stall stall_;
};

}  // namespace

void run_grid(const Launch& launch, Backlog& backlog, const MakeWorkgroup& make_workgroup) {
  Scheduler(launch, backlog, make_workgroup).run();
}

}  // namespace tilefuzz::emu
