// Which of a launch's accesses to global memory come before which.
//
// Within a workgroup, the vector clocks of SharedRaces say so. Between workgroups, order comes from an atomic read of
// what an atomic write left. Those edges are only noted, and are searched when two accesses meet at one address.
#pragma once

#include <unordered_map>
#include <vector>

#include "emulator/checks/semantics.h"
#include "emulator/checks/shared_races.h"

namespace tilefuzz::emu {

// Who makes an access.
struct Actor {
  SharedRaces* clocks = nullptr;  // Of its workgroup.
  uint32_t workgroup = 0;         // Counted through the grid. On NVIDIA, a cluster.
  uint32_t member = 0;            // The workgroup as a StoreLog counts it.
  uint32_t number = 0;            // Of the wave, in that member.
  int wave = 0;                   // As the clocks count it.
  int agent = 0;                  // The wave, or a unit that it has handed the access to.
  uint32_t site = 0;
  Semantics semantics;
};

// Each reaches the whole device.
enum class Fence : uint8_t {
  release,          // Earlier stores are seen before later ones.
  drain,            // Earlier stores have left the wave: a release of those that no cache holds back.
  acquire,          // Later loads find nothing stale.
  previous_launch,  // The launch that this one overlaps has ended.
};

class HappensBefore {
 public:
  // Events are numbered from 1, in the order in which they ran.
  using Id = uint32_t;

  // One instruction's accesses, or a fence.
  struct Event {
    uint32_t workgroup;
    uint32_t site;
    uint32_t time;          // By its workgroup's clocks.
    uint32_t clock;         // Where its wave's clock lies in `clocks_`.
    uint32_t first_source;  // In `sources_`. The next event's end them.
    uint16_t wave;
    uint16_t agent;
    Semantics semantics;
    Fence fence;
  };

  HappensBefore() { clear(); }
  void clear();
  [[nodiscard]] size_t size() const { return events_.size(); }
  [[nodiscard]] const Event& operator[](Id id) const { return events_[id]; }

  Id add_access(const Actor& actor);
  void add_fence(const Actor& actor, Fence fence);
  // The newest event has read what `source` signalled.
  void add_source(const Actor& actor, Id source);

  [[nodiscard]] bool is_ordered(Id earlier, Id later);
  // These two are for events of two workgroups that are ordered.
  [[nodiscard]] bool has_release_between(Id write, Id later);
  [[nodiscard]] bool has_acquire_between(Id write, Id read);
  [[nodiscard]] bool follows_previous_launch(Id id) const;

 private:
  // A workgroup's events that matter to others.
  struct Timeline {
    std::vector<Id> listeners;
    std::vector<Id> releases;
    std::vector<Id> acquires;
    std::vector<Id> launch_waits;
  };

  // From event `since` on, a wave comes after what an agent of another workgroup did before `time`.
  struct Knowledge {
    uint32_t time = 0;
    Id since = 0;
  };
  using WaveAndAgent = std::pair<uint64_t, uint64_t>;
  struct Hash {
    size_t operator()(const WaveAndAgent& key) const;
  };

  [[nodiscard]] uint32_t keep_clock(const SharedRaces::Clock& clock);
  [[nodiscard]] std::span<const uint32_t> clock_of(const Event& event) const;
  [[nodiscard]] std::span<const Id> sources_of(Id id) const;
  [[nodiscard]] const Timeline& timeline_of(Id id) const;
  // The time before which `event` comes after an agent of its own workgroup.
  [[nodiscard]] uint32_t time_known(const Event& event, int agent) const;
  // For two events of one workgroup, by its clocks alone.
  [[nodiscard]] bool precedes(Id earlier, Id later) const;
  [[nodiscard]] bool has_heard(Id id, Id source);
  [[nodiscard]] uint32_t search(Id earlier, Id later);

  std::vector<Event> events_;
  std::vector<uint32_t> clocks_;  // Each after its length.
  std::vector<Id> sources_;
  std::unordered_map<uint32_t, Timeline> timelines_;
  std::unordered_map<WaveAndAgent, Knowledge, Hash> known_;
  std::vector<uint32_t> visits_;  // For each event, the last search that reached it.
  uint32_t searches_ = 0;
};

}  // namespace tilefuzz::emu
