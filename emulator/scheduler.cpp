#include "emulator/scheduler.h"

#include <fmt/format.h>

#include <vector>

#include "base/random.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {

void run_grid(const Launch& launch, Backlog& backlog,
              const std::function<std::unique_ptr<Workgroup>()>& make_workgroup) {
  // More than any GPU holds at once of a kernel that waits on its own grid.
  constexpr size_t kMostResident = 1024;

  std::vector<std::unique_ptr<Workgroup>> resident;
  std::vector<std::unique_ptr<Workgroup>> spare;
  int64_t spent = 0;
  // Workgroups start in order, as on hardware: stream-K kernels rely on it.
  while (!backlog.empty() || !resident.empty()) {
    // Doubling keeps down the time that the earlier ones spend spinning.
    const size_t wanted = std::min(std::max<size_t>(2 * resident.size(), 1), kMostResident);
    for (; !backlog.empty() && resident.size() < wanted; ++backlog.next) {
      if (spare.empty()) spare.push_back(make_workgroup());
      resident.push_back(std::move(spare.back()));
      spare.pop_back();
      resident.back()->start(backlog.next, Random(launch.schedule_seed, backlog.next).next());
    }
    for (std::unique_ptr<Workgroup>& workgroup : resident) {
      spent += workgroup->take_turn();
      if (workgroup->finished()) {
        spare.push_back(std::move(workgroup));
      } else if (spent > launch.budget) {
        throw Stop(Stop::Reason::hang,
                   fmt::format("{} was still running after {} instructions", launch.kernel, launch.budget),
                   workgroup->position());
      }
    }
    std::erase(resident, nullptr);
    if (spent > launch.budget && !backlog.empty()) {
      throw Stop(Stop::Reason::hang, fmt::format("{} had started {} of its {} workgroups after {} instructions",
                                                 launch.kernel, backlog.next, backlog.total, launch.budget));
    }
  }
}

}  // namespace tilefuzz::emu
