// The hazards that SharedRaces finds on NVIDIA: a missing __syncwarp, and a missing fence.proxy.async.
#include <fmt/format.h>

#include <bit>

#include "emulator/checks/shared_races.h"

namespace tilefuzz::emu {

void SharedRaces::follow_lanes() {
  if (!is_on_) return;
  writing_lanes_.assign(4 * writes_.size(), kNoLane);
  reading_lanes_ = writing_lanes_;
}

// `stamp` is of a write if the current access reads, and of a read if it writes.
void SharedRaces::check_lanes(uint32_t stamp, bool writes, uint64_t dword, uint32_t bytes, int lane) {
  const Record& first = event(stamp >> 4);
  const Record& second = event(current_);
  const bool are_one_waves = first.agent == second.wave && second.agent == second.wave;
  if (!are_one_waves || first.done < lanes_synchronised_[second.wave] || (stamp & bytes) == 0 || lane < 0) return;
  if (first.mode != Mode::plain || second.mode != Mode::plain) return;
  const uint64_t offset = 4 * dword + std::countr_zero(stamp & bytes);
  const int other = (writes ? reading_lanes_ : writing_lanes_)[offset];
  if (other == lane || other == kNoLane) return;
  reports_.add_hazard(Check::missing_syncwarp, names_.memory(offset), first.site, [&](Report& report) {
    report.what = fmt::format("lane {} {} {}, which lane {} of its warp {} at {}, with no __syncwarp between them",
                              lane, writes ? "writes" : "reads", names_.place(offset), other,
                              writes ? "reads" : "writes", names_.site(first.site));
    report.why = "The lanes of a warp need not run in step, and the compiler may reorder their accesses.";
  });
}

bool SharedRaces::lacks_proxy_fence(const Record& record) const {
  return record.is_store && (record.agent >= proxy_fenced_.size() || record.done >= proxy_fenced_[record.agent]);
}

// Any fence that comes after a store is taken to cover it, whichever wave then reads.
void SharedRaces::fence_proxy(int wave) {
  publish(wave, proxy_fenced_);
  while (first_unfenced_ < events_.size() && !lacks_proxy_fence(event(first_unfenced_))) ++first_unfenced_;
  if (first_unfenced_ >= events_.size()) first_unfenced_ = kNever;
}

void SharedRaces::check_proxy(uint64_t dword, uint32_t bytes, int lane) {
  const uint32_t stamp = writes_[dword];
  const Record& write = event(stamp >> 4);
  if ((stamp & bytes) == 0 || stamp >> 4 < first_unfenced_ || !lacks_proxy_fence(write)) return;
  const uint64_t offset = 4 * dword + std::countr_zero(stamp & bytes);
  reports_.add_hazard(Check::missing_fence, names_.memory(offset), write.site, [&](Report& report) {
    report.what = fmt::format("{} reads {}, which {} writes at {}, with no fence.proxy.async between them",
                              name_lane(lane), names_.place(offset), names_.wave(write.wave), names_.site(write.site));
    report.why = "TMA and the tensor cores read through the asynchronous proxy, which a barrier alone does not order.";
  });
}

}  // namespace tilefuzz::emu
