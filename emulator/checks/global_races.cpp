#include "emulator/checks/global_races.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <utility>

#include "emulator/store_log.h"

namespace tilefuzz::emu {
namespace {

const char* verb(Access access) { return access == Access::read ? "reads" : "writes"; }

Stamp without(Stamp stamp, uint32_t bytes) { return stamp_of(event_of(stamp), bytes_in(stamp) & ~bytes); }

bool are_compatible(const Semantics& read, const Semantics& write) {
  return (read.listens && write.signals) || read.polls || write.swaps;
}

}  // namespace

void GlobalRaces::begin_launch(const Launch& launch, const Dim3& groups, DescribeSite describe) {
  launch_ = &launch;
  groups_ = groups;
  describe_ = std::move(describe);
  logged_sites_.clear();
  previous_shadows_ = std::exchange(shadows_, {});
  previous_kernel_ = std::exchange(kernel_, launch.kernel);
  if (!launch.overlaps_previous) previous_shadows_.clear();
  std::swap(order_, previous_order_);
  order_.clear();
  open_ = {};
}

void GlobalRaces::forget(uint64_t address) {
  const uint64_t region = Memory::region_of(address);
  shadows_.erase(region);
  raced_.erase(raced_.lower_bound(region << Memory::kRegionBits),
               raced_.lower_bound((region + 1) << Memory::kRegionBits));
}

void GlobalRaces::start_event() {
  // Past this, all starts afresh. An access that is forgotten races with nothing.
  constexpr size_t kMostEvents = size_t{1} << 23;
  if (order_.size() >= kMostEvents) {
    order_.clear();
    shadows_.clear();
    previous_shadows_.clear();
    open_ = {};
  }
  current_ = order_.add_access(*actor_);
  cleared_ = {current_, current_};
}

void GlobalRaces::fence(const Actor& actor, Fence fence) {
  if (is_on_) order_.add_fence(actor, fence);
  current_ = 0;
  reading_.size = 0;
}

bool GlobalRaces::open(uint64_t address, std::span<const std::byte> bytes, int lane) {
  if (!memory.allows(address, bytes.size(), Access::write)) {
    memory.write_stray(address, bytes, lane);
    return false;
  }
  if (current_ == 0) start_event();
  const Memory::Buffer& buffer = memory.buffer_at(address);
  if (open_.address != buffer.address) {
    Shadow& shadow = shadows_[Memory::region_of(address)];
    open_ = {.address = buffer.address,
             .size = buffer.size,
             .data = buffer.data,
             .writes = shadow.writes.of(buffer),
             .has_only_writes = shadow.reads.find() == nullptr && previous_shadows_.empty() && raced_.empty()};
  }
  if (launch_->stores != nullptr && buffer.name == launch_->stores->buffer) {
    log(buffer, address, bytes.size(), lane);
    open_.size = 0;  // So that the next write comes here too.
  }
  return true;
}

void GlobalRaces::log(const Memory::Buffer& buffer, uint64_t address, uint64_t bytes, int lane) {
  StoreLog& log = *launch_->stores;
  const auto [site, is_new] = logged_sites_.try_emplace(actor_->site, log.sites.size());
  if (is_new) log.sites.push_back(describe_(actor_->site));
  log.stores.push_back(
      {address - buffer.address, static_cast<uint32_t>(bytes), actor_->member, actor_->number, lane, site->second});
}

void GlobalRaces::check_read(uint64_t address, uint64_t bytes, int lane) {
  if (!memory.allows(address, bytes, Access::read)) return;
  for (auto raced = raced_.lower_bound(address); raced != raced_.end() && raced->first - address < bytes; ++raced) {
    memory.reports.note_read(raced->second);
  }
  if (current_ == 0) start_event();
  const Memory::Buffer& buffer = memory.buffer_at(address);
  Shadow& shadow = shadows_[Memory::region_of(address)];
  if (open_.address == buffer.address) open_.has_only_writes = false;
  for_each_piece(address - buffer.address, bytes, [&]<int kCount>(Piece<kCount> piece) {
    for (int i = 0; i < kCount; ++i)
      check_read({buffer, piece.dword() + i, piece.covered(), lane, Access::read}, shadow);
  });
  if (!actor_->semantics.is_atomic && !actor_->semantics.listens && previous_shadows_.empty() && raced_.empty()) {
    reading_ = {.address = buffer.address,
                .size = buffer.size,
                .writes = shadow.writes.find(),
                .reads = shadow.reads.of(buffer)};
  }
  if (std::exchange(has_heard_previous_launch_, false)) fence(*actor_, Fence::previous_launch);
}

void GlobalRaces::check_read(const Touch& touch, Shadow& shadow) {
  if (!previous_shadows_.empty()) check_previous_launch(touch);
  const Semantics& own = actor_->semantics;
  if (shadow.writes.find() != nullptr) {
    const Stamps writes = shadow.writes.find()[touch.dword];
    const Stamp source = (writes.last & touch.bytes) != 0 ? writes.last : writes.older;
    const bool hears = (own.listens || own.modifies) && (source & touch.bytes) != 0;
    const bool is_flag = hears && (order_[event_of(source)].semantics.signals || own.polls);
    if (is_flag) order_.add_source(*actor_, event_of(source));
    check_against(touch, writes.last, Access::write, is_flag);
    check_against(touch, writes.older, Access::write, is_flag);
  }

  // Its write stands for it.
  if (own.modifies) return;
  Stamps& reads = shadow.reads.of(touch.buffer)[touch.dword];
  if (event_of(reads.last) == current_) {
    reads.last |= touch.bytes;
    return;
  }
  // A reader of another workgroup is worth more to remember than one of another wave.
  const HappensBefore::Event& last = order_[event_of(reads.last)];
  const bool has_stranger = reads.older != 0 && order_[event_of(reads.older)].workgroup != actor_->workgroup;
  if (last.workgroup != actor_->workgroup || (last.wave != actor_->wave && !has_stranger)) reads.older = reads.last;
  reads.last = stamp_of(current_, touch.bytes);
}

void GlobalRaces::check_write(const Touch& touch) {
  if (!previous_shadows_.empty()) check_previous_launch(touch);
  Stamps& writes = open_.writes[touch.dword];
  if (event_of(writes.last) != current_) {
    const uint64_t address = touch.buffer.address + 4 * touch.dword;
    for (uint32_t byte = 0; byte < 4 && !raced_.empty(); ++byte) {
      if ((touch.bytes >> byte & 1) != 0) raced_.erase(address + byte);
    }
  }
  // An atomic has been checked against these as it read.
  if (!actor_->semantics.modifies) {
    check_against(touch, writes.last, Access::write);
    check_against(touch, writes.older, Access::write);
  }
  if (!open_.has_only_writes) {
    if (const Stamps* reads = shadows_[Memory::region_of(open_.address)].reads.find()) {
      check_against(touch, reads[touch.dword].last, Access::read);
      check_against(touch, reads[touch.dword].older, Access::read);
    }
  }

  if (event_of(writes.last) == current_) {
    writes.last |= touch.bytes;
  } else if (actor_->semantics.is_atomic) {
    // Later atomics have to be ordered after a plain write too, as when one workgroup clears what all add to.
    if (writes.older == 0 || !order_[event_of(writes.last)].semantics.is_atomic) writes.older = writes.last;
    writes.last = stamp_of(current_, touch.bytes);
  } else {
    const Stamp left = without(writes.last, touch.bytes);
    writes = {.last = stamp_of(current_, touch.bytes), .older = left != 0 ? left : without(writes.older, touch.bytes)};
  }
}

void GlobalRaces::check_against(const Touch& touch, Stamp stamp, Access other, bool is_flag) {
  const Id earlier = event_of(stamp);
  Id& cleared = cleared_[other == Access::write ? 0 : 1];
  if ((stamp & touch.bytes) == 0 || earlier == cleared || earlier == current_) return;
  const Order order = order_of(earlier, other, touch.access);
  if (order == Order::unordered) {
    report_race(touch, stamp, other);
    return;
  }
  if (order != Order::ordered && !is_flag) report_missing_fence(touch, stamp, order);
  cleared = earlier;
}

GlobalRaces::Order GlobalRaces::order_of(Id earlier, Access first, Access second) {
  const HappensBefore::Event& event = order_[earlier];
  const Semantics& own = actor_->semantics;
  if (event.semantics.is_atomic && own.is_atomic) return Order::ordered;
  if (first == Access::read && are_compatible(event.semantics, own)) return Order::ordered;
  if (second == Access::read && are_compatible(own, event.semantics)) return Order::ordered;
  if (!order_.is_ordered(earlier, current_)) return Order::unordered;

  // A workgroup has one cache, and a load that has returned needs no fence.
  if (event.workgroup == actor_->workgroup || first == Access::read) return Order::ordered;
  // The stores to a flag need no fence for its own sake.
  if (event.semantics.signals && own.signals) return Order::ordered;
  if (!order_.has_release_between(earlier, current_)) return Order::no_release;
  const bool may_be_stale = second == Access::read && !own.is_atomic;
  return may_be_stale && !order_.has_acquire_between(earlier, current_) ? Order::no_acquire : Order::ordered;
}

void GlobalRaces::check_previous_launch(const Touch& touch) {
  const auto shadow = previous_shadows_.find(Memory::region_of(touch.buffer.address));
  if (shadow == previous_shadows_.end()) return;
  const auto find = [&](const LazyStamps& all) -> Id {
    if (all.find() == nullptr) return 0;
    const Stamps stamps = all.find()[touch.dword];
    return (stamps.last & touch.bytes) != 0    ? event_of(stamps.last)
           : (stamps.older & touch.bytes) != 0 ? event_of(stamps.older)
                                               : 0;
  };
  const Id write = find(shadow->second.writes);
  const Id earlier = write == 0 && touch.access == Access::write ? find(shadow->second.reads) : write;
  if (earlier == 0 || order_.follows_previous_launch(current_)) return;
  if (actor_->semantics.is_atomic && previous_order_[earlier].semantics.is_atomic) {
    // What a flag of that launch covers is not followed, so it counts as the wait.
    has_heard_previous_launch_ |= actor_->semantics.listens && touch.access == Access::read;
    return;
  }
  memory.reports.add(Check::race, touch.buffer.name, Reports::kNoInstruction, [&](Report& report) {
    report.what = fmt::format("{} {} offset {} of {}, which the launch of {} {}, before any griddepcontrol.wait",
                              name_lane(touch.lane, "the wave"), verb(touch.access), 4 * touch.dword, touch.buffer.name,
                              previous_kernel_, verb(write != 0 ? Access::write : Access::read));
    report.why = "A programmatic dependent launch may start while the kernel before it is still running.";
    report.reaches_output = true;
  });
}

std::string GlobalRaces::describe(const Touch& touch, Stamp stamp, Access other) const {
  const HappensBefore::Event& event = order_[event_of(stamp)];
  const std::string who = event.workgroup == actor_->workgroup
                              ? actor_->clocks->name_wave(event.wave)
                              : fmt::format("workgroup ({})", fmt::join(place_in(groups_, event.workgroup), ", "));
  const bool both_write = touch.access == Access::write && other == Access::write;
  return fmt::format("{} {} offset {} of {}, which {} {} at {}", name_lane(touch.lane, "the wave"), verb(touch.access),
                     4 * touch.dword + std::countr_zero(stamp & touch.bytes), touch.buffer.name, who,
                     both_write ? "gives another value" : verb(other), describe_(event.site));
}

void GlobalRaces::report_race(const Touch& touch, Stamp stamp, Access other) {
  const HappensBefore::Event& event = order_[event_of(stamp)];
  const std::string& name = touch.buffer.name;
  const bool both_write = touch.access == Access::write && other == Access::write;
  const bool is_hazard = both_write && touch.buffer.is_scratch;
  const size_t index =
      memory.reports.add(both_write ? Check::racing_stores : Check::race, name, event.site, [&](Report& report) {
        const char* who = event.workgroup == actor_->workgroup ? "waves" : "workgroups";
        report.is_hazard = is_hazard;
        report.reaches_output = !touch.buffer.is_scratch;
        report.what = describe(touch, stamp, other) + ", with nothing to order them";
        report.why =
            both_write
                ? fmt::format("Two {} store to one element of {}, so it keeps the value of whichever runs last.", who,
                              name)
                : fmt::format(
                      "Neither of two {} waits for the other, so {} may be read before the store lands, or after.", who,
                      name);
      });
  if (is_hazard) raced_[touch.buffer.address + 4 * touch.dword + std::countr_zero(stamp & touch.bytes)] = index;
  if (is_hazard) open_.has_only_writes = false;
}

void GlobalRaces::report_missing_fence(const Touch& touch, Stamp stamp, Order order) {
  memory.reports.add_hazard(Check::missing_fence, touch.buffer.name, order_[event_of(stamp)].site, [&](Report& report) {
    const bool lacks_release = order == Order::no_release;
    report.what = describe(touch, stamp, Access::write) + ", with " +
                  (lacks_release ? "no fence between that store and the flag that orders them"
                                 : "no fence between the flag that orders them and this load");
    report.why = lacks_release ? "Without a release, another workgroup may see the flag before it sees the store."
                               : "Without an acquire, the load may be answered from a cache that holds the old value.";
  });
}

}  // namespace tilefuzz::emu
