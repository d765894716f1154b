#include "emulator/checks/shared_races.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "emulator/stop.h"

namespace tilefuzz::emu {

SharedRaces::SharedRaces(size_t bytes, int waves, Names names, Reports& reports)
    : names_(std::move(names)),
      reports_(reports),
      writes_((bytes + 3) / 4),
      reads_(writes_.size()),
      other_reads_(writes_.size()),
      readers_(writes_.size()),
      lanes_synchronised_(waves + 1),
      events_(1),
      clocks_(waves + 1, Clock(waves + 1)),
      is_live_(waves, 1) {
  for (int wave = 0; wave < waves; ++wave) clocks_[wave][wave] = kNever;
}

void SharedRaces::settle() {
  settled_ = static_cast<Event>(events_.size());
  unfinished_ = 0;
  raced_.clear();
  flags_.clear();
  issue_times_.clear();
  std::ranges::fill(is_live_, 1);
  first_unfenced_ = kNever;
}

SharedRaces::Event SharedRaces::begin(int wave, uint32_t site, Mode mode, int agent) {
  if (is_live_.size() == 1 && writing_lanes_.empty()) advance_settled();  // A lone wave meets no barrier that would.
  // The list of events starts afresh once it is long, and none of them is still needed or it can grow no more.
  constexpr size_t kLong = size_t{1} << 18;
  constexpr size_t kLongest = size_t{1} << 27;
  if (events_.size() >= kLong && unfinished_ == 0 && (settled_ == events_.size() || events_.size() >= 16 * kLong)) {
    for (auto* each : {&writes_, &reads_, &other_reads_, &readers_}) std::ranges::fill(*each, 0);
    events_.resize(1);
    issue_times_.clear();
    settled_ = 1;
    first_unfenced_ = kNever;
  }
  if (events_.size() >= kLongest) unsupported("the memory to follow so many asynchronous copies");
  const bool is_asynchronous = mode == Mode::asynchronous;
  unfinished_ += is_asynchronous ? 1 : 0;
  events_.emplace_back() = {.done = is_asynchronous ? kNever : time_++,
                            .site = site,
                            .wave = static_cast<uint16_t>(wave),
                            .agent = static_cast<uint16_t>(agent),
                            .mode = mode};
  semantics_ = {};
  reads_through_proxy_ = false;
  return current_ = static_cast<Event>(events_.size() - 1);
}

SharedRaces::Event SharedRaces::begin(int wave, uint32_t site, const Semantics& semantics) {
  begin(wave, site, semantics.is_atomic ? Mode::atomic : Mode::plain);
  semantics_ = semantics;
  return current_;
}

void SharedRaces::complete(Event id, int wave) {
  if (events_[id].done != kNever) return;
  events_[id].done = time_;
  events_[id].wave = events_[id].agent = static_cast<uint16_t>(wave);
  --unfinished_;
}

void SharedRaces::outlast_barrier(Event id, int wave, uint32_t site) {
  // The list of events may have started afresh since.
  if (id < settled_ || id >= events_.size() || events_[id].wave != wave || events_[id].site != site) return;
  issue_times_.try_emplace(id, events_[id].done);
  events_[id].done = tick();
}

void SharedRaces::outlast_arrival(int wave, uint32_t first_site, uint32_t site) {
  for (auto id = static_cast<Event>(events_.size()); id-- > settled_;) {
    Record& record = events_[id];
    if (record.agent != wave || record.site < first_site || record.site > site || record.outlasts_arrival) break;
    site = record.site;
    if (record.is_store || record.mode != Mode::plain) continue;
    record.outlasts_arrival = true;
    outlast_barrier(id, wave, record.site);
  }
}

bool SharedRaces::was_issued_before(Event read) const {
  const auto issued = issue_times_.find(read);
  return issued != issue_times_.end() && issued->second < clocks_[event(current_).wave][event(read).agent];
}

[[gnu::always_inline]] inline bool SharedRaces::is_ordered(Event earlier) const {
  const Record& first = event(earlier);
  const Record& second = event(current_);
  if (first.done < clocks_[second.wave][first.agent] || earlier == current_) return true;
  if (first.outlasts_arrival && !second.is_proxy_write && was_issued_before(earlier)) return true;
  // One wave's asynchronous copies are taken to land in order.
  return first.mode == second.mode && first.mode != Mode::plain &&
         (first.mode == Mode::atomic || first.agent == second.agent);
}

[[gnu::always_inline]] inline bool SharedRaces::conflicts(uint32_t stamp, uint32_t bytes) const {
  const Event earlier = stamp >> 4;
  return (stamp & bytes) != 0 && earlier >= settled_ && !is_ordered(earlier);
}

void SharedRaces::check_read(uint64_t first, int dwords, uint32_t covered, int lane) {
  for (uint64_t dword = first; dword < first + dwords; ++dword) {
    if (semantics_.listens && (writes_[dword] & covered) != 0) take_flag(dword);
    if (conflicts(writes_[dword], covered)) {
      report(writes_[dword], false, true, dword, covered, lane);
    } else if (reads_through_proxy_) {
      check_proxy(dword, covered, lane);
    } else if (!writing_lanes_.empty()) {
      check_lanes(writes_[dword], false, dword, covered, lane);
    }
    const auto raced = raced_.empty() ? raced_.end() : raced_.find(dword);
    if (raced == raced_.end() || (raced->second.bytes & covered) == 0) continue;
    reports_.note_read(raced->second.report);
    raced_.erase(raced);
  }
}

uint32_t SharedRaces::check_write(uint64_t dword, uint32_t covered, uint32_t changed, int lane) {
  uint32_t write = writes_[dword];
  if (conflicts(write, covered)) {
    if (const uint32_t bytes = write & changed; bytes != 0) {
      Raced& raced = raced_[dword];
      raced = {.bytes = raced.bytes | bytes, .report = report(write, true, true, dword, changed, lane)};
    }
    write &= ~covered;  // Each of the two writers may now read what it wrote.
  } else if (const auto raced = raced_.empty() ? raced_.end() : raced_.find(dword); raced != raced_.end()) {
    if (write >> 4 != current_) raced->second.bytes &= ~covered;
    if (raced->second.bytes == 0) raced_.erase(raced);
  }
  for (const uint32_t read : {reads_[dword], other_reads_[dword]}) {
    if (conflicts(read, changed)) report(read, true, false, dword, changed, lane);
  }
  if (!writing_lanes_.empty()) check_lanes(reads_[dword], true, dword, changed, lane);
  return write;
}

void SharedRaces::take_flag(uint64_t dword) {
  const Event source = writes_[dword] >> 4;
  if (source < settled_) return;
  const Record& write = event(source);
  Clock& own = clocks_[event(current_).wave];
  if (const auto flag = flags_.find(dword); flag != flags_.end() && write.mode == Mode::atomic) {
    join(own, flag->second);
  } else if (semantics_.polls && write.mode == Mode::plain) {
    // What that wave knew then was not kept. What it knows now is no less.
    for (size_t agent = 0; agent < own.size(); ++agent) {
      own[agent] = std::max(own[agent], agent == write.wave ? write.done + 1 : clocks_[write.wave][agent]);
    }
  }
}

int SharedRaces::add_agent() {
  if (clocks_[0].size() == UINT16_MAX) unsupported("the means to follow so many barriers");
  for (Clock& clock : clocks_) clock.push_back(0);
  return static_cast<int>(clocks_[0].size() - 1);
}

void SharedRaces::learn(Clock& clock, int agent, uint32_t time) {
  clock.resize(std::max<size_t>(clock.size(), agent + 1));
  clock[agent] = std::max(clock[agent], time);
}

void SharedRaces::join(Clock& into, const Clock& from) {
  into.resize(std::max(into.size(), from.size()));
  for (size_t agent = 0; agent < from.size(); ++agent) into[agent] = std::max(into[agent], from[agent]);
}

int SharedRaces::meet(int first, int count) {
  Clock& clock = clocks_.back() = clocks_[first];
  for (int other = first + 1; other < first + count; ++other) {
    for (size_t agent = 0; agent < clock.size(); ++agent) clock[agent] = std::min(clock[agent], clocks_[other][agent]);
  }
  return joint_wave();
}

void SharedRaces::release(int wave, Clock& into) {
  synchronise_lanes(wave);
  publish(wave, into);
}

void SharedRaces::publish(int wave, Clock& into) {
  into.resize(clocks_[wave].size());
  for (size_t other = 0; other < into.size(); ++other) {
    into[other] = std::cmp_equal(other, wave) ? ++time_ : std::max(into[other], clocks_[wave][other]);
  }
}

void SharedRaces::acquire(int wave, const Clock& from) {
  join(clocks_[wave], from);
  advance_settled();
}

void SharedRaces::advance_settled() {
  // What every wave knows of the agent that was last looked at.
  uint32_t known = 0;
  for (int agent = -1; settled_ < events_.size(); ++settled_) {
    const Record& record = event(settled_);
    if (record.agent != agent) {
      agent = record.agent;
      known = kNever;
      for (size_t wave = 0; wave < is_live_.size(); ++wave) {
        if (is_live_[wave] != 0) known = std::min(known, clocks_[wave][agent]);
      }
    }
    if (record.done >= known) break;
  }
}

size_t SharedRaces::report(uint32_t stamp, bool writes, bool other_writes, uint64_t dword, uint32_t bytes, int lane) {
  const Record& other = event(stamp >> 4);
  const uint64_t offset = 4 * dword + std::countr_zero(stamp & bytes);
  const bool both_write = writes && other_writes;
  const std::string_view memory = names_.memory(offset);
  return reports_.add(both_write ? Check::racing_stores : Check::race, memory, other.site, [&](Report& report) {
    const bool outlasts = was_issued_before(stamp >> 4);
    const bool lacks_wait = outlasts || other.done == kNever || other.agent != other.wave;
    const auto verb = [](bool is_write) { return is_write ? "writes" : "reads"; };
    report.is_hazard = both_write;
    report.what = fmt::format("{} {} {}, which {} {} at {}, {}", name_lane(lane), verb(writes), names_.place(offset),
                              names_.wave(other.wave), verb(other_writes), names_.site(other.site),
                              lacks_wait ? "before that has been waited for" : "with no barrier between them");
    const char* lack = outlasts     ? "The reading wave comes to the barrier before it has waited for its read"
                       : lacks_wait ? "Nothing waits for the asynchronous access to end"
                                    : "No barrier lies between the two accesses";
    const char* outcome =
        both_write ? "keeps whichever store lands last" : "may be read before the store lands, or after";
    report.why = fmt::format("{}, so {} {}.", lack, memory, outcome);
    if (outlasts && other.outlasts_arrival) {
      report.why =
          "The reading warp arrives on the mbarrier before it has used what it read, and with no fence.proxy.async. "
          "So TMA may overwrite the data before the read ends.";
    }
  });
}

}  // namespace tilefuzz::emu
