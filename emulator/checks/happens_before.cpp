#include "emulator/checks/happens_before.h"

#include <algorithm>
#include <ranges>

#include "base/random.h"

namespace tilefuzz::emu {
namespace {

using Id = HappensBefore::Id;

// Of a sorted list, those from `first` to `last`.
std::span<const Id> between(const std::vector<Id>& ids, Id first, Id last) {
  const auto begin = std::ranges::lower_bound(ids, first);
  return {begin, std::upper_bound(begin, ids.end(), last)};
}

}  // namespace

size_t HappensBefore::Hash::operator()(const WaveAndAgent& key) const { return Random::mix(key.first) ^ key.second; }

void HappensBefore::clear() {
  events_.assign(1, {});
  clocks_.assign(1, 0);
  sources_.clear();
  timelines_.clear();
  known_.clear();
}

// A wave runs for long between two changes of its clock.
uint32_t HappensBefore::keep_clock(const SharedRaces::Clock& clock) {
  if (std::ranges::equal(clock, clock_of(events_.back()))) return events_.back().clock;
  const auto place = static_cast<uint32_t>(clocks_.size());
  clocks_.push_back(static_cast<uint32_t>(clock.size()));
  clocks_.insert(clocks_.end(), clock.begin(), clock.end());
  return place;
}

std::span<const uint32_t> HappensBefore::clock_of(const Event& event) const {
  return std::span(clocks_).subspan(event.clock + 1, clocks_[event.clock]);
}

std::span<const Id> HappensBefore::sources_of(Id id) const {
  const size_t end = id + 1 < events_.size() ? events_[id + 1].first_source : sources_.size();
  return std::span(sources_).first(end).subspan(events_[id].first_source);
}

const HappensBefore::Timeline& HappensBefore::timeline_of(Id id) const {
  static const Timeline kEmpty;
  const auto found = timelines_.find(events_[id].workgroup);
  return found == timelines_.end() ? kEmpty : found->second;
}

Id HappensBefore::add_access(const Actor& actor) {
  events_.push_back({.workgroup = actor.workgroup,
                     .site = actor.site,
                     .time = actor.clocks->tick(),
                     .clock = keep_clock(actor.clocks->clock(actor.wave)),
                     .first_source = static_cast<uint32_t>(sources_.size()),
                     .wave = static_cast<uint16_t>(actor.wave),
                     .agent = static_cast<uint16_t>(actor.agent),
                     .semantics = actor.semantics});
  return static_cast<Id>(events_.size() - 1);
}

void HappensBefore::add_fence(const Actor& actor, Fence fence) {
  const Id id = add_access(actor);
  events_[id].agent = events_[id].wave;
  events_[id].fence = fence;
  Timeline& timeline = timelines_[actor.workgroup];
  switch (fence) {
    case Fence::release:
    case Fence::drain: timeline.releases.push_back(id); break;
    case Fence::acquire: timeline.acquires.push_back(id); break;
    case Fence::previous_launch: timeline.launch_waits.push_back(id); break;
  }
}

// A wave that polls, or reads data as volatile, learns nothing new. Leaving those out keeps searches short.
bool HappensBefore::has_heard(Id id, Id source) {
  if (!events_[source].semantics.modifies) return is_ordered(source, id);
  // It passes on more than its own wave knew.
  const std::vector<Id>& listeners = timeline_of(id).listeners;
  return !listeners.empty() && precedes(listeners.back(), id) &&
         std::ranges::count(sources_of(listeners.back()), source) != 0;
}

void HappensBefore::add_source(const Actor& actor, Id source) {
  const auto id = static_cast<Id>(events_.size() - 1);
  if (source == id || std::ranges::count(sources_of(id), source) != 0) return;
  const bool is_news = actor.semantics.listens && !has_heard(id, source);
  if (!is_news && !actor.semantics.modifies) return;
  sources_.push_back(source);
  if (!is_news) return;
  std::vector<Id>& listeners = timelines_[actor.workgroup].listeners;
  if (listeners.empty() || listeners.back() != id) listeners.push_back(id);

  const Event& signal = events_[source];
  known_[{uint64_t{actor.workgroup} << 16 | events_[id].wave, uint64_t{signal.workgroup} << 16 | signal.agent}] = {
      .time = signal.time + 1, .since = id};
  if (signal.workgroup != actor.workgroup) return;
  // A flag in global memory orders shared memory too.
  for (int agent = 0; agent < std::ssize(clock_of(signal)); ++agent) {
    actor.clocks->learn(actor.wave, agent, time_known(signal, agent));
  }
}

uint32_t HappensBefore::time_known(const Event& event, int agent) const {
  if (agent == event.wave || agent == event.agent) return event.time + 1;
  const std::span<const uint32_t> clock = clock_of(event);
  return agent < std::ssize(clock) ? clock[agent] : 0;
}

bool HappensBefore::precedes(Id earlier, Id later) const {
  return events_[earlier].time < time_known(events_[later], events_[earlier].agent);
}

// Goes back from `later` along what each event has heard. Returns a time past that of `earlier`, or zero.
uint32_t HappensBefore::search(Id earlier, Id later) {
  const Event& sought = events_[earlier];
  visits_.resize(std::max(visits_.size(), events_.size()));
  ++searches_;
  std::vector<Id> pending;
  const auto add_sources = [&](Id id) {
    for (const Id source : sources_of(id)) {
      if (source >= earlier && std::exchange(visits_[source], searches_) != searches_) pending.push_back(source);
    }
  };
  const auto add_heard = [&](Id id) {
    for (const Id listener : between(timeline_of(id).listeners, earlier, id)) {
      if (precedes(listener, id)) add_sources(listener);
    }
  };

  add_heard(later);
  for (size_t next = 0; next < pending.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    const Id id = pending[next];
    if (events_[id].workgroup == sought.workgroup && precedes(earlier, id))
      return time_known(events_[id], sought.agent);
    add_sources(id);
    add_heard(id);
  }
  return 0;
}

bool HappensBefore::is_ordered(Id earlier, Id later) {
  const Event& first = events_[earlier];
  const Event& second = events_[later];
  if (first.workgroup == second.workgroup && precedes(earlier, later)) return true;
  if (timeline_of(later).listeners.empty()) return false;

  Knowledge& known =
      known_[{uint64_t{second.workgroup} << 16 | second.wave, uint64_t{first.workgroup} << 16 | first.agent}];
  if (first.time < known.time && known.since <= later) return true;
  const uint32_t time = search(earlier, later);
  if (time != 0) known = {.time = time, .since = later};
  return time != 0;
}

// The fence may be another wave's, as when all waves store and one of them fences after a barrier.
bool HappensBefore::has_release_between(Id write, Id later) {
  return std::ranges::any_of(between(timeline_of(write).releases, write, later), [&](Id fence) {
    const bool covers_it = events_[fence].fence == Fence::release || events_[write].semantics.is_atomic;
    return covers_it && precedes(write, fence) && is_ordered(fence, later);
  });
}

bool HappensBefore::has_acquire_between(Id write, Id read) {
  return std::ranges::any_of(between(timeline_of(read).acquires, write, read) | std::views::reverse,
                             [&](Id fence) { return precedes(fence, read) && is_ordered(write, fence); });
}

bool HappensBefore::follows_previous_launch(Id id) const {
  return std::ranges::any_of(between(timeline_of(id).launch_waits, 0, id), [&](Id wait) { return precedes(wait, id); });
}

}  // namespace tilefuzz::emu
