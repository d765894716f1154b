#include "emulator/ptx/mbarriers.h"

#include <fmt/format.h>

namespace tilefuzz::emu::ptx {
namespace {

constexpr i64 kMostCounted = (1 << 20) - 1;

}  // namespace

void Mbarrier::signal(i64 arrivals, i64 landed) {
  pending -= arrivals;
  bytes -= landed;
  if (pending < 0) illegal("an mbarrier gets more arrivals than its phase expects");
  if (std::abs(bytes) > kMostCounted) illegal(fmt::format("an mbarrier's count of bytes reaches {}", bytes));
  if (pending != 0 || bytes != 0) return;
  ++phase;
  pending = expected;
  completed = arrived;
}

void Mbarriers::reset() {
  signals_.clear();
  for (auto& [address, barrier] : barriers_) barrier = {.agent = barrier.agent};
}

u32 Mbarriers::locate(u32 address, int lane) const {
  if (address % 8 != 0) illegal(fmt::format("an mbarrier at {} is not aligned to 8 bytes", shared_.name(address)));
  return shared_.locate_mbarrier(address, lane);
}

void Mbarriers::initialise(u32 address, u32 count, int lane) {
  if (count == 0 || count > kMostCounted) illegal(fmt::format("an mbarrier is to expect {} arrivals", count));
  const u32 place = locate(address, lane);
  const auto [entry, is_new] = barriers_.try_emplace(address);
  Mbarrier& barrier = entry->second;
  // As with any write, one that changes nothing is no race.
  if (barrier.expected == count && barrier.pending == count && barrier.phase == 0 && barrier.bytes == 0) return;
  SharedRaces::Accesses(shared_.races).overwrite(place, 8, lane);
  barrier = {.expected = count, .pending = count, .agent = is_new ? shared_.races.add_agent() : barrier.agent};
}

Mbarrier& Mbarriers::at(u32 address, int lane) {
  shared_.races.read(locate(address, lane), 8, lane);
  const auto found = barriers_.find(address);
  if (found == barriers_.end() || found->second.expected == 0) {
    throw Stop(Stop::Reason::race, fmt::format("lane {} uses the mbarrier at {} before it has been initialised", lane,
                                               shared_.name(address)));
  }
  return found->second;
}

void Mbarriers::deliver(Random& random) {
  // Bytes land 32 at a time. So a phase that expects too few may end while the copy is under way, or never.
  Signal& oldest = signals_.front();
  const i64 awaited = oldest.barrier->bytes;
  if (oldest.barrier->pending == 0 && awaited > 0 && awaited < oldest.bytes && awaited % 32 == 0 && !random.one_in(4)) {
    oldest.bytes -= awaited;
    oldest.barrier->signal(0, awaited);
    return;
  }
  const Signal signal = std::move(signals_.front());
  signals_.pop_front();
  SharedRaces::join(signal.barrier->arrived, signal.clock);
  signal.barrier->signal(signal.arrivals, signal.bytes);
}

}  // namespace tilefuzz::emu::ptx
