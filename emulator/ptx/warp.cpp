#include "emulator/ptx/warp.h"

#include <fmt/format.h>

#include <ranges>

namespace tilefuzz::emu::ptx {
namespace {

bool is_in(u64 window, u64 address) { return Memory::region_of(address) == Memory::region_of(window); }

}  // namespace

// A function's parameters are in local memory, at small addresses. A kernel's are not.
bool is_local(Space space, u64 address) {
  if (space == Space::argument) return Memory::region_of(address) == 0;
  return space == Space::local || (space == Space::generic && is_in(kLocalWindow, address));
}

u32 CommittedGroups::wait(u32 lanes, u32 left) {
  u32 time = 0;
  std::array<u32, kLanes> newer{};
  for (Group& group : groups_ | std::views::reverse) {
    for_each_lane(group.lanes & lanes, [&](int lane) {
      if (newer[lane]++ < left) return;
      group.lanes &= ~(1U << lane);
      time = std::max(time, group.time);
    });
  }
  std::erase_if(groups_, [](const Group& group) { return group.lanes == 0; });
  return time;
}

void check_alignment(u64 address, u64 alignment, int lane) {
  if ((address & (alignment - 1)) == 0) return;
  throw Stop(Stop::Reason::trap, fmt::format("lane {} gives the address {:#x}, which is not aligned to {} bytes", lane,
                                             address, alignment));
}

void Warp::begin_access(SharedRaces::Mode mode, int agent) const {
  races().begin(wave, paths.site(), mode, agent);
  // What an agent reads of global memory is taken to be read at once.
  begin_global_access({}, wave);
}

void Warp::begin_access(const Semantics& semantics, Space space) const {
  if (space == Space::generic || space >= Space::shared) races().begin(wave, paths.site(), semantics);
  begin_global_access(semantics, wave);
}

void Warp::begin_global_access(const Semantics& semantics, int agent) const {
  Actor& actor = cluster->actor;
  actor.site = paths.site();
  actor.agent = agent;
  actor.semantics = semantics;
  cluster->grid.global.begin(actor);
}

void Warp::fence(Fence fence) const {
  begin_global_access({}, wave);
  cluster->grid.global.fence(cluster->actor, fence);
}

SharedRaces::Clock Warp::release(int agent) const {
  SharedRaces::Clock clock;
  races().release(wave, clock);
  SharedRaces::learn(clock, agent, races().tick());
  return clock;
}

bool Warp::is_shared(Space space, u64 address) const {
  return space == Space::shared || space == Space::cluster ||
         (space == Space::generic && is_in(kSharedWindow, address));
}

u32 Warp::shared_address(Space space, u64 address) const {
  // Triton gives some instructions a plain shared address where the manual wants a generic one.
  if (!is_shared(space, address) && address > UINT32_MAX) {
    throw Stop(Stop::Reason::out_of_bounds, fmt::format("{:#x} is not an address in shared memory", address));
  }
  const auto low = static_cast<u32>(address);
  return space == Space::shared && rank_of(low) < shared().ranks() ? in_rank(cta->rank, low) : low;
}

Mbarrier& Warp::mbarrier(u32 address, int lane) const {
  begin_access(SharedRaces::Mode::atomic);
  return cluster->mbarriers.at(address, lane);
}

std::byte* Warp::local_at(u64 address, u32 bytes, Access access, int lane) {
  const size_t size = local.size() / kLanes;
  const u64 offset = is_in(kLocalWindow, address) ? address - kLocalWindow : address;
  if (offset >= size || bytes > size - offset) {
    report_stray(reports(), access, "local memory", [&] {
      return fmt::format("lane {} {} {} bytes at offset {} of local memory, which has {} bytes", lane,
                         access == Access::read ? "reads" : "writes", bytes, static_cast<i64>(offset), size);
    });
    return reports().poison();
  }
  const size_t first = lane * size + offset;
  if (GarbageProbe* probe = cluster->grid.launch.probe) {
    if (access == Access::write) used_local.mark(first, bytes);
    used_local.use(*probe, local, first, bytes,
                   [&](u64 at) { return fmt::format("lane {} reads offset {} of local memory", lane, at % size); });
  }
  return &local[first];
}

const std::byte* Warp::load(Space space, u64 address, u32 bytes, int lane) {
  if (is_shared(space, address)) return shared().read(shared_address(space, address), bytes, lane);
  if (is_local(space, address)) return local_at(address, bytes, Access::read, lane);
  return cluster->grid.global.read(address, bytes, lane);
}

void Warp::store(Space space, u64 address, std::span<const std::byte> bytes, int lane) {
  if (is_shared(space, address)) {
    shared().write(shared_address(space, address), bytes, lane);
  } else if (is_local(space, address)) {
    std::ranges::copy(bytes, local_at(address, bytes.size(), Access::write, lane));
  } else {
    cluster->grid.global.write(address, bytes, lane);
  }
}

void Warp::report_race(std::string_view memory, const std::string& what, const char* why) const {
  reports().add(Check::race, memory, Reports::kNoInstruction, [&](Report& report) {
    report.what = what;
    report.why = why;
  });
}

void Warp::report_missing_fence(std::string_view memory, const char* what, const char* why) const {
  reports().add_hazard(Check::missing_fence, memory, Reports::kNoInstruction, [&](Report& report) {
    report.what = what;
    report.why = why;
  });
}

void Warp::require_whole(u32 lanes) const {
  if (lanes != kAllLanes)
    illegal(fmt::format("the instruction needs all of warp {}, and has lanes {:#010x}", number, lanes));
}

u64 Warp::uniform(Value value, u32 lanes) const {
  const u64 first = get(value, std::countr_zero(lanes));
  const Lanes<u64> all = get(value);
  if (std::ranges::count(all, first) == kLanes) return first;
  for_each_lane(lanes, [&](int lane) {
    if (get(value, lane) == first) return;
    illegal(fmt::format("all lanes must give one value, but lane {} gives {:#x} and lane {} gives {:#x}",
                        std::countr_zero(lanes), first, lane, get(value, lane)));
  });
  return first;
}

}  // namespace tilefuzz::emu::ptx
